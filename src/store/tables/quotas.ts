import type { Database } from "../database.ts";
import type { QuotaTable } from "../store.ts";

export function quotaTable({ read, write }: Database): QuotaTable {
  return {
    put: (providerId, windows) =>
      write(async ({ db }) => {
        const row = { provider_id: providerId, windows: JSON.stringify(windows), updated_at: Date.now() };
        await db
          .insertInto("quotas")
          .values(row)
          .onConflict((conflict) => conflict.column("provider_id").doUpdateSet(row))
          .execute();
      }),

    list: () =>
      read(async (db) => {
        const rows = await db.selectFrom("quotas").selectAll().orderBy("provider_id").execute();
        return rows.map((row) => ({
          providerId: row.provider_id,
          windows: JSON.parse(row.windows),
          updatedAt: row.updated_at,
        }));
      }),
  };
}
