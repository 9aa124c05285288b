import type { Database, Transaction } from "../database.ts";
import type { Role, RoleTable } from "./assistant-store.ts";

export function roleTable({ read, write }: Database): RoleTable {
  return {
    get: (sessionId) =>
      read(async (db) => {
        const row = await db.selectFrom("roles").select("role").where("session_id", "=", sessionId).executeTakeFirst();
        return row?.role;
      }),

    current: () =>
      read(async (db) => (await db.selectFrom("current_conversation").selectAll().executeTakeFirst())?.session_id),

    active: (since = Number.MAX_SAFE_INTEGER) =>
      read(async (db) => {
        const sessions = db.selectFrom("sessions").select("session_id");
        const children = sessions.where("parent_id", "is not", null);
        const rows = await children
          .where((row) => row.or([row("lease_expires_at", "is not", null), row("updated_at", ">", since)]))
          .union(
            sessions
              .where("lease_expires_at", "is not", null)
              .where("session_id", "in", db.selectFrom("roles").select("session_id")),
          )
          .execute();
        return rows.map((row) => row.session_id);
      }),

    lastModel: () =>
      read(async (db) => (await db.selectFrom("last_assistant_model").selectAll().executeTakeFirst())?.model),

    noteModel: (model) =>
      write(async ({ db }) => {
        await db
          .insertInto("last_assistant_model")
          .values({ only_row: 1, model })
          .onConflict((conflict) => conflict.column("only_row").doUpdateSet({ model }))
          .execute();
      }),

    succeed: (sessionId, replacing) =>
      write(async (transaction) => {
        const won = await transaction.db
          .insertInto("current_conversation")
          .values({ only_row: 1, session_id: sessionId })
          .onConflict((conflict) =>
            conflict
              .column("only_row")
              .doUpdateSet({ session_id: sessionId })
              .where("current_conversation.session_id", "=", replacing ?? ""),
          )
          .returning("session_id")
          .executeTakeFirst();
        if (won) await giveRole(transaction, sessionId, "assistant");
        return won !== undefined;
      }),
  };
}

export async function giveRole({ db }: Transaction, sessionId: string, role: Role): Promise<void> {
  await db
    .insertInto("roles")
    .values({ session_id: sessionId, role })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}
