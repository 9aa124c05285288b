import type { Database } from "../database.ts";
import type { TrustTable } from "../store.ts";

export function trustTable({ read, write }: Database): TrustTable {
  return {
    set: (folder, trusted) =>
      write(async ({ db }) => {
        if (trusted === null) {
          await db.deleteFrom("trust").where("folder", "=", folder).execute();
          return;
        }
        const row = { folder, trusted: Number(trusted) };
        await db
          .insertInto("trust")
          .values(row)
          .onConflict((conflict) => conflict.column("folder").doUpdateSet(row))
          .execute();
      }),

    get: (folder) =>
      read(async (db) => {
        const row = await db.selectFrom("trust").select("trusted").where("folder", "=", folder).executeTakeFirst();
        return row ? row.trusted === 1 : null;
      }),

    list: () =>
      read(async (db) => {
        const rows = await db.selectFrom("trust").selectAll().orderBy("folder").execute();
        return rows.map(({ folder, trusted }) => ({ folder, trusted: trusted === 1 }));
      }),
  };
}
