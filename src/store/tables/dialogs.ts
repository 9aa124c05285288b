import { type Generated, type Selectable, sql } from "kysely";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { Database, Transaction } from "../database.ts";
import type { DialogRecord, DialogTable } from "../store.ts";
import { ownedBySession, required } from "./columns.ts";
import { appendEvents } from "./events.ts";
import { saveRule } from "./rules.ts";
import { lockSession } from "./session-row.ts";

export interface DialogRow {
  id: Generated<number>;
  request_id: string;
  session_id: string;
  spent: number;
  deadline: number;
  resolution: string | null;
  dialog: string;
}

/** A query must repeat this word for word to use the index of unspent dialogs. */
export const IS_UNSPENT = sql<boolean>`spent = 0`;

export async function createDialogs({ db, dialect: { text, serial } }: Transaction): Promise<void> {
  await db.schema
    .createTable("dialogs")
    .addColumn("id", serial)
    .addColumn("request_id", text, (column) => column.notNull().unique())
    .addColumn("session_id", text, ownedBySession)
    .addColumn("spent", "integer", required)
    .addColumn("deadline", "double precision", required)
    .addColumn("resolution", text)
    .addColumn("dialog", text, required)
    .execute();
  await db.schema.createIndex("dialogs_by_session").on("dialogs").column("session_id").execute();
  await db.schema.createIndex("dialogs_unspent").on("dialogs").column("session_id").where(IS_UNSPENT).execute();
}

export function dialogTable({ read, write }: Database): DialogTable {
  return {
    open: (lease, dialog, events) =>
      write(async (transaction) => {
        const session = await lockSession(transaction, lease);
        const { requestId, deadline } = dialog;
        const { numInsertedOrUpdatedRows: inserted } = await transaction.db
          .insertInto("dialogs")
          .values({
            request_id: requestId,
            session_id: lease.sessionId,
            spent: 0,
            deadline,
            dialog: JSON.stringify(dialog),
          })
          .onConflict((conflict) => conflict.doNothing())
          .executeTakeFirst();
        if (!inserted) throw new RoundhouseError("conflict", `There is already a dialog ${requestId}.`);
        return appendEvents(transaction, session, events);
      }),

    resolve: (requestId, resolution, events, remember) =>
      write(async (transaction) => {
        const { db } = transaction;
        const dialog = await db
          .selectFrom("dialogs")
          .select("session_id")
          .where("request_id", "=", requestId)
          .executeTakeFirst();
        if (!dialog) return undefined;
        const session = await lockSession(transaction, dialog.session_id);
        const { numUpdatedRows } = await db
          .updateTable("dialogs")
          .set({ resolution: JSON.stringify(resolution) })
          .where("request_id", "=", requestId)
          .where("resolution", "is", null)
          .executeTakeFirst();
        if (numUpdatedRows === 0n) return undefined;
        if (remember) await saveRule(db, session.cwd, remember);
        return appendEvents(transaction, session, events);
      }),

    renew: (lease, requestId, deadline, events) =>
      write(async (transaction) => {
        const session = await lockSession(transaction, lease);
        const { numUpdatedRows } = await transaction.db
          .updateTable("dialogs")
          .set({ deadline })
          .where("request_id", "=", requestId)
          .where("session_id", "=", lease.sessionId)
          .where("resolution", "is", null)
          .executeTakeFirst();
        return numUpdatedRows === 0n ? undefined : appendEvents(transaction, session, events);
      }),

    spend: (lease, requestId) =>
      write(async (transaction) => {
        await lockSession(transaction, lease);
        const { numUpdatedRows } = await transaction.db
          .updateTable("dialogs")
          .set({ spent: 1 })
          .where("request_id", "=", requestId)
          .where("session_id", "=", lease.sessionId)
          .where("resolution", "is not", null)
          .where(IS_UNSPENT)
          .executeTakeFirst();
        return numUpdatedRows > 0n;
      }),

    get: (requestId) =>
      read(async (db) => {
        const row = await db.selectFrom("dialogs").selectAll().where("request_id", "=", requestId).executeTakeFirst();
        return row && toRecord(row);
      }),

    unspent: (sessionId) =>
      read(async (db) => {
        let query = db.selectFrom("dialogs").selectAll().where(IS_UNSPENT);
        if (sessionId !== undefined) query = query.where("session_id", "=", sessionId);
        // Sorted here: asked for this order, SQLite would walk every dialog there has ever been.
        return (await query.execute()).sort((a, b) => a.id - b.id).map(toRecord);
      }),
  };
}

function toRecord({ dialog, deadline, resolution, spent }: Selectable<DialogRow>): DialogRecord {
  return {
    dialog: { ...JSON.parse(dialog), deadline },
    resolution: resolution === null ? null : JSON.parse(resolution),
    spent: spent === 1,
  };
}
