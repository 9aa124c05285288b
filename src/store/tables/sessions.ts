import { type SelectQueryBuilder, sql } from "kysely";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { StoredEvent } from "../../contracts/events.ts";
import type { SessionStatus } from "../../contracts/sessions.ts";
import type { Database, Queries, Transaction } from "../database.ts";
import { toInteger } from "../queries.ts";
import type { Tables } from "../schema.ts";
import type { SessionRecord, SessionSnapshot, SessionTable } from "../store.ts";
import { IS_UNSPENT } from "./dialogs.ts";
import { appendEvents } from "./events.ts";
import { HAS_OPEN_WORK, holderColumns, toHolder } from "./leases.ts";
import { detachLedgerRows } from "./ledger.ts";
import { changeSession, lockSession } from "./session-row.ts";
import { appendEntries, deleteScope } from "./transcripts.ts";
import { IS_OPEN, insertFinishedTurns } from "./turns.ts";

type RowWithStatus = Tables["sessions"] & { status: SessionStatus };

export function sessionTable({ read, write, dialect, purgeDeleted }: Database): SessionTable {
  return {
    create: (snapshot) => write((transaction) => insertSnapshot(transaction, snapshot)),

    get: (sessionId) =>
      read(async (db) => {
        const row = await selectSessions(db).where("session_id", "=", sessionId).executeTakeFirst();
        return row && toRecord(row);
      }),

    list: ({ cwd, archived, parentId, limit, after }) =>
      read(async (db) => {
        let query = selectSessions(db).orderBy("updated_at", "desc").orderBy("session_id", "desc");
        if (cwd !== undefined) query = query.where("cwd", "=", cwd);
        if (archived !== undefined) query = query.where("archived", "=", Number(archived));
        if (parentId !== undefined) query = query.where("parent_id", "=", parentId);
        if (after)
          query = query.where(sql<boolean>`(updated_at, session_id) < (${after.updatedAt}, ${after.sessionId})`);
        if (limit !== undefined) query = query.limit(toInteger(limit));
        return (await query.execute()).map(toRecord);
      }),

    update: (writer, changes, events) =>
      write(async (transaction) => {
        const session = await lockSession(transaction, writer);
        await changeSession(transaction, session, changes);
        return appendEvents(transaction, session, events);
      }),

    async delete(sessionId) {
      const deleted = await write((transaction) => deleteSession(transaction, sessionId));
      if (deleted) await purgeDeleted();
      return deleted;
    },

    withOpenWork: (ownerPrefix) =>
      read(async (db) => {
        const withWork = db
          .selectFrom("sessions")
          .select("session_id")
          .select(holderColumns(dialect))
          .where("lease_expires_at", "is not", null)
          .where(HAS_OPEN_WORK);
        // As a subquery the clock is read once, and so can bound a scan of the index.
        const lapsed = withWork.where("lease_expires_at", "<=", sql<number>`(select ${dialect.now})`);
        const named = withWork
          .where("lease_owner", ">=", ownerPrefix)
          .where("lease_owner", "<", `${ownerPrefix}\u{10ffff}`);
        const rows = await lapsed.union(named).orderBy("session_id").execute();
        return rows.map((row) => ({ sessionId: row.session_id, holder: toHolder(row) }));
      }),
  };
}

async function insertSnapshot(transaction: Transaction, snapshot: SessionSnapshot): Promise<StoredEvent[]> {
  const { session, turns = [], transcripts = [] } = snapshot;
  const row = await transaction.db
    .insertInto("sessions")
    .values({
      session_id: session.sessionId,
      engine: session.engine,
      parent_id: session.parentId,
      cwd: session.cwd,
      model: session.model,
      use_extended_context: Number(session.useExtendedContext),
      effort: session.effort,
      permission_mode: session.permissionMode,
      title: session.title,
      archived: Number(session.archived),
      allowed_servers: session.allowedServers ? JSON.stringify(session.allowedServers) : null,
      conversation_id: session.conversationId,
      created_at: session.createdAt,
      updated_at: session.createdAt,
      last_seq: 0,
      lease_fence: 0,
    })
    .onConflict((conflict) => conflict.doNothing())
    .returning(["session_id", "last_seq", "cwd"])
    .executeTakeFirst();
  if (!row) throw new RoundhouseError("conflict", `There is already a session ${session.sessionId}.`);
  const events = await appendEvents(transaction, row, snapshot.events);
  await insertFinishedTurns(transaction, row, turns, events);
  for (const { entries, ...thread } of transcripts) {
    await appendEntries(transaction, { scope: session.sessionId, ...thread }, entries);
  }
  return events;
}

async function deleteSession({ db, dialect, announce }: Transaction, sessionId: string): Promise<boolean> {
  const found = await dialect
    .locked(db.selectFrom("sessions").select("session_id"))
    .where("session_id", "=", sessionId)
    .executeTakeFirst();
  if (!found) return false;
  await deleteScope(db, sessionId);
  await db.deleteFrom("sessions").where("session_id", "=", sessionId).execute();
  await detachLedgerRows(db, sessionId);
  announce({ kind: "session_deleted", sessionId });
  return true;
}

function selectSessions(db: Queries): SelectQueryBuilder<Tables, "sessions", RowWithStatus> {
  const status = sql<SessionStatus>`coalesce(
    (select 'waiting' from dialogs where session_id = sessions.session_id and ${IS_UNSPENT} and resolution is null limit 1),
    (select state from turns where session_id = sessions.session_id and ${IS_OPEN} order by state = 'running' desc limit 1),
    'idle')`;
  return db.selectFrom("sessions").selectAll().select(status.as("status"));
}

function toRecord(row: RowWithStatus): SessionRecord {
  return {
    sessionId: row.session_id,
    engine: row.engine,
    parentId: row.parent_id,
    cwd: row.cwd,
    model: row.model,
    useExtendedContext: row.use_extended_context === 1,
    effort: row.effort,
    permissionMode: row.permission_mode,
    title: row.title,
    archived: row.archived === 1,
    ...(row.allowed_servers !== null && { allowedServers: JSON.parse(row.allowed_servers) }),
    conversationId: row.conversation_id,
    status: row.status,
    createdAt: row.created_at,
    updatedAt: row.updated_at,
    lastSeq: row.last_seq,
  };
}
