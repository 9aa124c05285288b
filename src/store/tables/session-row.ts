import { type Selectable, sql, type Updateable } from "kysely";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { Transaction } from "../database.ts";
import type { Lease, SessionChanges, SessionRecord } from "../store.ts";
import { primaryKey, required } from "./columns.ts";

/** The lease is part of the row, so that one lock covers the fence and the next event number. */
export interface SessionRow {
  session_id: string;
  engine: SessionRecord["engine"];
  parent_id: string | null;
  cwd: string;
  model: string;
  use_extended_context: number;
  effort: SessionRecord["effort"];
  permission_mode: SessionRecord["permissionMode"];
  title: string | null;
  archived: number;
  /** A JSON list. */
  allowed_servers: string | null;
  conversation_id: string | null;
  created_at: number;
  updated_at: number;
  last_seq: number;
  lease_owner: string | null;
  lease_fence: number;
  /** Once released: `UNATTENDED` if there may be work, else null. */
  lease_expires_at: number | null;
}

/** An expiry that has always passed. It lets a sweep find work without an owner, and read no other session. */
export const UNATTENDED = 0;

export async function createSessions({ db, dialect: { text } }: Transaction): Promise<void> {
  await db.schema
    .createTable("sessions")
    .addColumn("session_id", text, primaryKey)
    .addColumn("engine", text, required)
    .addColumn("parent_id", text)
    .addColumn("cwd", text, required)
    .addColumn("model", text, required)
    .addColumn("use_extended_context", "integer", required)
    .addColumn("effort", text)
    .addColumn("permission_mode", text, required)
    .addColumn("title", text)
    .addColumn("archived", "integer", required)
    .addColumn("allowed_servers", text)
    .addColumn("conversation_id", text)
    .addColumn("created_at", "double precision", required)
    .addColumn("updated_at", "double precision", required)
    .addColumn("last_seq", "integer", required)
    .addColumn("lease_owner", text)
    .addColumn("lease_fence", "integer", required)
    .addColumn("lease_expires_at", "double precision")
    .execute();
  const recency = ["updated_at", "session_id"];
  await db.schema.createIndex("sessions_by_recency").on("sessions").columns(recency).execute();
  await db.schema
    .createIndex("sessions_by_folder")
    .on("sessions")
    .columns(["cwd", ...recency])
    .execute();
  await db.schema
    .createIndex("sessions_by_parent")
    .on("sessions")
    .column("parent_id")
    .where(sql.ref("parent_id"), "is not", null)
    .execute();
}

export async function indexLeases({ db }: Transaction): Promise<void> {
  for (const [name, column] of [
    ["leases_by_expiry", "lease_expires_at"],
    ["leases_by_owner", "lease_owner"],
  ] as const) {
    await db.schema
      .createIndex(name)
      .on("sessions")
      .column(column)
      .where(sql.ref("lease_expires_at"), "is not", null)
      .execute();
  }
}

/** Proof that the transaction holds the session's lock. */
export type LockedSession = Pick<Selectable<SessionRow>, "session_id" | "last_seq" | "cwd">;

/** Every write to a session starts here. That puts writers in turn, and fences off a former owner. */
export async function lockSession({ db, dialect }: Transaction, writer: string | Lease): Promise<LockedSession> {
  const sessionId = typeof writer === "string" ? writer : writer.sessionId;
  const session = await dialect
    .locked(db.selectFrom("sessions").select(["session_id", "last_seq", "cwd", "lease_fence"]))
    .where("session_id", "=", sessionId)
    .executeTakeFirst();
  if (!session) throw new RoundhouseError("not_found", `There is no session ${sessionId}.`);
  if (typeof writer !== "string" && writer.fence !== session.lease_fence) {
    throw new RoundhouseError("lease_lost", `Another process has taken over session ${sessionId}.`);
  }
  return session;
}

export async function changeSession(
  { db }: Transaction,
  session: LockedSession,
  changes: SessionChanges,
): Promise<void> {
  const flag = (value: boolean | undefined): number | undefined => (value === undefined ? undefined : Number(value));
  const columns: Updateable<SessionRow> = {
    cwd: changes.cwd,
    model: changes.model,
    use_extended_context: flag(changes.useExtendedContext),
    effort: changes.effort,
    permission_mode: changes.permissionMode,
    title: changes.title,
    archived: flag(changes.archived),
    allowed_servers: changes.allowedServers && JSON.stringify(changes.allowedServers),
    conversation_id: changes.conversationId,
  };
  if (Object.values(columns).every((value) => value === undefined)) return;
  await db.updateTable("sessions").set(columns).where("session_id", "=", session.session_id).execute();
}
