import { sql } from "kysely";
import type { Database, Transaction } from "../database.ts";
import { ownedBySession, required } from "./columns.ts";

/** What one turn's file tools did to one file. */
export interface FileChange {
  path: string;
  /** The contents before the turn's first change, in base64. Null for a file that the turn made. */
  earlier: string | null;
  /** The digest of the contents after its last change. Empty where something else wrote between two of them. */
  laterDigest: string;
}

export interface FileChangeTable {
  /** `earlierDigest` is that of `change.earlier`, which is kept only if it is the turn's first. */
  add(sessionId: string, turnId: string, change: FileChange, earlierDigest: string): Promise<void>;
  list(sessionId: string, turnId: string): Promise<FileChange[]>;
  copy(fromSessionId: string, toSessionId: string): Promise<void>;
}

export interface FileChangeRow {
  session_id: string;
  turn_id: string;
  path: string;
  earlier: string | null;
  later_digest: string;
}

export async function createFileChanges({ db, dialect: { text } }: Transaction): Promise<void> {
  await db.schema
    .createTable("file_changes")
    .addColumn("session_id", text, ownedBySession)
    .addColumn("turn_id", text, required)
    .addColumn("path", text, required)
    .addColumn("earlier", text)
    .addColumn("later_digest", text, required)
    .addPrimaryKeyConstraint("file_changes_key", ["session_id", "turn_id", "path"])
    .execute();
}

export function fileChangeTable({ read, write }: Database): FileChangeTable {
  return {
    add: (sessionId, turnId, { path, earlier, laterDigest }, earlierDigest) =>
      write(async ({ db }) => {
        const digest = sql<string>`case when file_changes.later_digest = ${earlierDigest} then ${laterDigest} else '' end`;
        await db
          .insertInto("file_changes")
          .values({ session_id: sessionId, turn_id: turnId, path, earlier, later_digest: laterDigest })
          .onConflict((conflict) =>
            conflict.columns(["session_id", "turn_id", "path"]).doUpdateSet({ later_digest: digest }),
          )
          .execute();
      }),

    list: (sessionId, turnId) =>
      read((db) =>
        db
          .selectFrom("file_changes")
          .select(["path", "earlier", "later_digest as laterDigest"])
          .where("session_id", "=", sessionId)
          .where("turn_id", "=", turnId)
          .execute(),
      ),

    copy: (fromSessionId, toSessionId) =>
      write(async ({ db }) => {
        await sql`
          insert into file_changes (session_id, turn_id, path, earlier, later_digest)
          select ${toSessionId}, turn_id, path, earlier, later_digest from file_changes where session_id = ${fromSessionId}
        `.execute(db);
      }),
  };
}
