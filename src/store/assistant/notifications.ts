import { randomUUID } from "node:crypto";
import type { Database, Transaction } from "../database.ts";
import { toInteger } from "../queries.ts";
import type { NewNotification, NotificationTable } from "./assistant-store.ts";
import { addOutgoing } from "./outbox.ts";

const KEPT = 200;

export function notificationTable({ read, write }: Database): NotificationTable {
  return {
    add: (notification) => write((transaction) => addNotification(transaction, notification)),

    list: () =>
      read(async (db) => {
        const rows = await db.selectFrom("notifications").selectAll().orderBy("id", "desc").limit(KEPT).execute();
        return rows.map(({ id, at, session_id: sessionId, text, is_read }) => ({
          notificationId: id,
          at,
          sessionId,
          text,
          read: is_read === 1,
        }));
      }),

    markRead: (upTo) =>
      write(async ({ db }) => {
        await db.updateTable("notifications").set({ is_read: 1 }).where("id", "<=", toInteger(upTo)).execute();
      }),
  };
}

export async function addNotification(transaction: Transaction, { sessionId, text }: NewNotification): Promise<number> {
  const { db } = transaction;
  const { id } = await db
    .insertInto("notifications")
    .values({ at: Date.now(), session_id: sessionId, text, is_read: 0 })
    .returning("id")
    .executeTakeFirstOrThrow();
  await db
    .deleteFrom("notifications")
    .where("id", "<=", id - KEPT)
    .execute();
  const users = await db.selectFrom("paired_users").select(["channel", "user_id as userId"]).execute();
  await addOutgoing(
    transaction,
    users.map((user) => ({ ...user, key: randomUUID(), text })),
  );
  return users.length;
}
