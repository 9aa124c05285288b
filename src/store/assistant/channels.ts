import type { Database } from "../database.ts";
import type { ChannelTable } from "./assistant-store.ts";

export function channelTable({ read, write, dialect: { now } }: Database): ChannelTable {
  return {
    report: ({ name, owner }, state) =>
      write(async ({ db }) => {
        const update = db.updateTable("channel_leases").set({ state: JSON.stringify(state) });
        await update.where("name", "=", name).where("owner", "=", owner).execute();
      }),

    running: () =>
      read(async (db) => {
        const rows = await db.selectFrom("channel_leases").selectAll().where("expires_at", ">=", now).execute();
        return rows.map(({ name, state }) => ({ ...JSON.parse(state), name }));
      }),

    offerCode: (channel, codeHash, expiresAt) =>
      write(async ({ db }) => {
        const row = { channel, code_hash: codeHash, expires_at: expiresAt };
        await db
          .insertInto("pairing_codes")
          .values(row)
          .onConflict((conflict) => conflict.column("channel").doUpdateSet(row))
          .execute();
      }),

    pair: ({ channel, userId, name, pairedAt }, codeHash) =>
      write(async ({ db }) => {
        const { numDeletedRows } = await db
          .deleteFrom("pairing_codes")
          .where("channel", "=", channel)
          .where("code_hash", "=", codeHash)
          .where("expires_at", ">", pairedAt)
          .executeTakeFirst();
        if (numDeletedRows === 0n) return false;
        await db
          .insertInto("paired_users")
          .values({ channel, user_id: userId, name, paired_at: pairedAt })
          .onConflict((conflict) => conflict.doNothing())
          .execute();
        return true;
      }),

    unpair: ({ channel, userId }) =>
      write(async ({ db }) => {
        await db.deleteFrom("paired_users").where("channel", "=", channel).where("user_id", "=", userId).execute();
      }),

    users: () =>
      read((db) =>
        db
          .selectFrom("paired_users")
          .select(["channel", "user_id as userId", "name", "paired_at as pairedAt"])
          .orderBy("paired_at")
          .execute(),
      ),
  };
}
