import { sql } from "kysely";
import type { Database } from "../database.ts";
import type { FileChangeTable } from "../store.ts";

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
