import { randomUUID } from "node:crypto";
import type { Database, Transaction } from "../database.ts";
import type { Delivery, Job, JobTable } from "./assistant-store.ts";
import { addNotification } from "./notifications.ts";
import { addOutgoing } from "./outbox.ts";

/** Longer than a chat service goes on delivering an event. */
const RECEIPT_KEPT_MS = 3 * 24 * 60 * 60 * 1000;

export function jobTable({ read, write }: Database): JobTable {
  return {
    add: (job, known) =>
      write(async (transaction) => (!known || (await areAll(transaction, known))) && addJob(transaction, job)),

    list: () =>
      read(async (db) => {
        const rows = await db.selectFrom("errands").select("errand").orderBy("id").execute();
        return rows.map(({ errand }) => JSON.parse(errand));
      }),

    close: (messageId, delivery) =>
      write(async (transaction) => {
        const removal = transaction.db.deleteFrom("errands").where("message_id", "=", messageId);
        if ((await removal.executeTakeFirst()).numDeletedRows === 0n) return false;
        await deliver(transaction, delivery);
        return true;
      }),

    hasReceipt: (id) =>
      read(async (db) => {
        const receipt = await db.selectFrom("receipts").select("at").where("receipt_id", "=", id).executeTakeFirst();
        return receipt !== undefined && receipt.at >= Date.now() - RECEIPT_KEPT_MS;
      }),

    addReceipt: (id, delivery) =>
      write((transaction) => addReceipt(transaction, id).then(() => deliver(transaction, delivery))),
  };
}

export async function deliver(transaction: Transaction, { notification, message, job }: Delivery): Promise<void> {
  if (notification) await addNotification(transaction, notification);
  if (message) await addOutgoing(transaction, [{ ...message, key: randomUUID() }]);
  if (job) await addJob(transaction, job);
}

async function areAll({ db }: Transaction, known: string[]): Promise<boolean> {
  // Those that ask this take turns, by the lock on one row.
  await db
    .insertInto("receipts")
    .values({ receipt_id: "", at: Date.now() })
    .onConflict((conflict) => conflict.column("receipt_id").doUpdateSet({ at: Date.now() }))
    .execute();
  const open = await db.selectFrom("errands").select("message_id").execute();
  return open.every(({ message_id }) => known.includes(message_id));
}

async function addJob(transaction: Transaction, job: Job): Promise<boolean> {
  if (!(await addReceipt(transaction, job.messageId))) return false;
  await transaction.db
    .insertInto("errands")
    .values({ message_id: job.messageId, errand: JSON.stringify(job) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return true;
}

async function addReceipt({ db }: Transaction, id: string): Promise<boolean> {
  const at = Date.now();
  await db
    .deleteFrom("receipts")
    .where("at", "<", at - RECEIPT_KEPT_MS)
    .execute();
  const { numInsertedOrUpdatedRows } = await db
    .insertInto("receipts")
    .values({ receipt_id: id, at })
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirst();
  return Boolean(numInsertedOrUpdatedRows);
}
