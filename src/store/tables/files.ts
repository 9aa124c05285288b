import type { Database, Queries } from "../database.ts";
import { batches } from "../queries.ts";
import type { FileTable, StoredFile } from "../store.ts";
import { isShown, lockSession } from "./session-row.ts";

/** Contents are written before a file names them. After this long, their writer has died. */
const ABANDONED_AFTER_MS = 24 * 60 * 60_000;
const COLUMNS = ["file_id as fileId", "content_id as contentId", "digest", "size"] as const;

export function fileTable({ read, write, purgeDeleted }: Database): FileTable {
  return {
    add: (sessionId, file) =>
      write(async (transaction) => {
        await lockSession(transaction, sessionId);
        await insertFiles(transaction.db, sessionId, [file]);
      }),

    get: (sessionId, fileId) =>
      read((db) =>
        db
          .selectFrom("files")
          .select(COLUMNS)
          .where("session_id", "=", sessionId)
          .where("file_id", "=", fileId)
          .where(isShown(sessionId))
          .executeTakeFirst(),
      ),

    list: (sessionId) =>
      read((db) => db.selectFrom("files").select(COLUMNS).where("session_id", "=", sessionId).execute()),

    addPart: (contentId, part, data) =>
      write(async ({ db }) => {
        const row = { content_id: contentId, part, at: Date.now(), bytes: Buffer.from(data, "base64") };
        await db.insertInto("file_parts").values(row).execute();
      }),

    readPart: (contentId, part) =>
      read(async (db) => {
        const row = await db
          .selectFrom("file_parts")
          .select("bytes")
          .where("content_id", "=", contentId)
          .where("part", "=", part)
          .executeTakeFirst();
        return row && Buffer.from(row.bytes).toString("base64");
      }),

    unused: (suspects) =>
      read(async (db) => {
        const rows = await db
          .selectFrom("file_parts")
          .select(["content_id", db.fn.max<number>("at").as("at")])
          .where(({ not, exists, selectFrom }) =>
            not(exists(selectFrom("files").select("size").whereRef("files.content_id", "=", "file_parts.content_id"))),
          )
          .groupBy("content_id")
          .execute();
        const named = new Set(suspects);
        return rows
          .filter(({ content_id, at }) => named.has(content_id) || at < Date.now() - ABANDONED_AFTER_MS)
          .map(({ content_id }) => content_id);
      }),

    async removePart(contentId) {
      const { numDeletedRows } = await write(({ db }) => {
        const last = db.selectFrom("file_parts").select(db.fn.max<number>("part").as("part"));
        return db
          .deleteFrom("file_parts")
          .where("content_id", "=", contentId)
          .where("part", "=", last.where("content_id", "=", contentId))
          .executeTakeFirstOrThrow();
      });
      if (numDeletedRows === 0n) await purgeDeleted();
      return numDeletedRows > 0n;
    },
  };
}

export async function insertFiles(db: Queries, sessionId: string, files: StoredFile[]): Promise<void> {
  for (const batch of batches(files)) {
    const rows = batch.map(({ fileId, contentId, digest, size }) => ({
      session_id: sessionId,
      file_id: fileId,
      content_id: contentId,
      digest,
      size,
    }));
    await db
      .insertInto("files")
      .values(rows)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}
