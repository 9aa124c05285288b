import { sql } from "kysely";
import type { Database, Queries } from "../database.ts";
import { firstSlice, PLAIN_SLICE } from "../slices.ts";
import type { FileChangeKey } from "../steps.ts";
import type { FileChangeTable } from "../store.ts";

export function fileChangeTable({ read, write }: Database): FileChangeTable {
  return {
    add: (sessionId, turnId, { path, cwd, earlier, laterDigest }, earlierDigest) =>
      write(async ({ db }) => {
        const digest = sql<string>`case when file_changes.later_digest = ${earlierDigest} then ${laterDigest} else '' end`;
        await db
          .insertInto("file_changes")
          .values({ session_id: sessionId, turn_id: turnId, path, cwd, earlier, later_digest: laterDigest })
          .onConflict((conflict) =>
            conflict.columns(["session_id", "turn_id", "path"]).doUpdateSet({ later_digest: digest }),
          )
          .execute();
      }),

    list: (sessionId, turnId) =>
      read((db) =>
        db
          .selectFrom("file_changes")
          .select(["path", "cwd", "earlier", "later_digest as laterDigest"])
          .where("session_id", "=", sessionId)
          .where("turn_id", "=", turnId)
          .execute(),
      ),
  };
}

/** Copies the slice that follows `after`. Returns its last key if there is more. */
export async function copyFileChanges(
  db: Queries,
  sourceId: string,
  sessionId: string,
  after: FileChangeKey | undefined,
): Promise<FileChangeKey | undefined> {
  let left = db.selectFrom("file_changes").where("session_id", "=", sourceId);
  if (after) left = left.where(sql<boolean>`(turn_id, path) > (${after.turnId}, ${after.path})`);
  const rows = await left
    .select(["turn_id as turnId", "path", sql<number>`coalesce(octet_length(earlier), 0)`.as("size")])
    .orderBy("turn_id")
    .orderBy("path")
    .limit(PLAIN_SLICE.rows + 1)
    .execute();
  const last = firstSlice(rows, PLAIN_SLICE).at(-1);
  if (!last) return undefined;
  const columns = ["turn_id", "path", "cwd", "earlier", "later_digest"] as const;
  const slice = left.where(sql<boolean>`(turn_id, path) <= (${last.turnId}, ${last.path})`);
  await db
    .insertInto("file_changes")
    .columns(["session_id", ...columns])
    .expression(slice.select([sql.val(sessionId).as("session_id"), ...columns]))
    .execute();
  return last === rows.at(-1) ? undefined : last;
}
