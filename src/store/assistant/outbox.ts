import type { Database, Transaction } from "../database.ts";
import type { OutboxTable, Outgoing } from "./assistant-store.ts";

export function outboxTable({ read, write }: Database): OutboxTable {
  return {
    add: (messages) => write((transaction) => addOutgoing(transaction, messages)),

    list: (channel) =>
      read(async (db) => {
        const rows = await db
          .selectFrom("outbox")
          .select("message")
          .where("channel", "=", channel)
          .orderBy("id")
          .execute();
        return rows.map(({ message }) => JSON.parse(message));
      }),

    update: (message) =>
      write(async ({ db }) => {
        await db
          .updateTable("outbox")
          .set({ message: JSON.stringify(message) })
          .where("message_key", "=", message.key)
          .execute();
      }),

    remove: (key) =>
      write(async ({ db }) => void (await db.deleteFrom("outbox").where("message_key", "=", key).execute())),
  };
}

/** A message for someone who is no longer paired is dropped. */
export async function addOutgoing({ db, dialect }: Transaction, messages: Outgoing[]): Promise<void> {
  for (const message of messages) {
    const user = await dialect
      .locked(db.selectFrom("paired_users").select(["channel", "user_id"]))
      .where("channel", "=", message.channel)
      .where("user_id", "=", message.userId)
      .executeTakeFirst();
    if (!user) continue;
    await db
      .insertInto("outbox")
      .values({ ...user, message_key: message.key, message: JSON.stringify(message) })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}
