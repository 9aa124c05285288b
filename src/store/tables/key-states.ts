import type { Database } from "../database.ts";
import type { KeyStateTable } from "../store.ts";

export function keyStateTable({ read, write }: Database): KeyStateTable {
  return {
    list: () =>
      read(async (db) => {
        const rows = await db.selectFrom("key_states").selectAll().orderBy("fingerprint").execute();
        return rows.map(({ fingerprint, state }) => ({ fingerprint, ...JSON.parse(state) }));
      }),

    put: ({ fingerprint, ...state }) =>
      write(async ({ db, announce }) => {
        const row = { fingerprint, state: JSON.stringify(state) };
        await db
          .insertInto("key_states")
          .values(row)
          .onConflict((conflict) => conflict.column("fingerprint").doUpdateSet(row))
          .execute();
        announce({ kind: "keys" });
      }),

    clear: (fingerprint) =>
      write(async ({ db, announce }) => {
        const { numDeletedRows } = await db
          .deleteFrom("key_states")
          .where("fingerprint", "=", fingerprint)
          .executeTakeFirst();
        if (numDeletedRows > 0n) announce({ kind: "keys" });
      }),
  };
}
