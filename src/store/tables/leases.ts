import { type AliasedRawBuilder, type RawBuilder, sql } from "kysely";
import type { Database, Dialect, Queries } from "../database.ts";
import { batches } from "../queries.ts";
import type { LeaseHolder, LeaseTable, Store } from "../store.ts";
import { IS_UNSPENT } from "./dialogs.ts";
import { lockSession, UNATTENDED } from "./session-row.ts";
import { IS_OPEN } from "./turns.ts";

type LeaseColumns = Record<"table" | "id" | "owner" | "expiry", RawBuilder<unknown>>;
type LeaseRequest = Parameters<LeaseTable["acquire"]>;

/** Where each kind of lease is kept. A migration reads them in every older schema too, so their names must stay. */
const SESSIONS = { table: sql`sessions`, id: sql`session_id`, owner: sql`lease_owner`, expiry: sql`lease_expires_at` };
const CHANNELS = { table: sql`channel_leases`, id: sql`name`, owner: sql`owner`, expiry: sql`expires_at` };

/** As one value, so that it is worked out for each session in turn, and never by a join over all open turns. */
export const HAS_OPEN_WORK = sql<boolean>`coalesce(
  (select true from turns where session_id = sessions.session_id and ${IS_OPEN} limit 1),
  (select true from dialogs where session_id = sessions.session_id and ${IS_UNSPENT} limit 1),
  false)`;

export function leaseTables(database: Database): Pick<Store, "leases" | "channelLeases"> {
  const { read, write, dialect } = database;
  const { now } = dialect;

  /** The row, if the lease was free to take. `alsoSet` sees the row as it was. */
  async function take<Row>(
    db: Queries,
    { table, id, owner, expiry }: LeaseColumns,
    [key, taker, ttlMs, replacing = taker]: LeaseRequest,
    alsoSet: RawBuilder<unknown>,
  ): Promise<Row | undefined> {
    const { rows } = await sql<Row>`
      update ${table} set ${owner} = ${taker}, ${expiry} = ${now} + ${ttlMs}, ${alsoSet}
      where ${id} = ${key} and (coalesce(${expiry}, 0) <= ${now} or ${owner} in (${taker}, ${replacing})) returning *
    `.execute(db);
    return rows[0];
  }

  function upkeep(columns: LeaseColumns): Pick<LeaseTable, "renew" | "holder"> {
    const { table, id, owner, expiry } = columns;
    return {
      renew: (keys, holder, ttlMs) =>
        write(async ({ db }) => {
          const lost = new Set(keys);
          for (const batch of batches(keys)) {
            // A renewal that crosses a release must not take the lease back.
            const { rows } = await sql<{ id: string }>`
              update ${table} set ${expiry} = case when ${expiry} > ${UNATTENDED} then ${now} + ${ttlMs} else ${expiry} end
              where ${id} in (${sql.join(batch)}) and ${owner} = ${holder} returning ${id} as id
            `.execute(db);
            for (const row of rows) lost.delete(row.id);
          }
          return [...lost];
        }),

      holder: (key) =>
        read(async (db) => {
          const query = sql<HolderRow>`select ${sql.join(holderColumns(dialect, columns))} from ${table} where ${id} = ${key}`;
          return (await query.execute(db)).rows.map(toHolder)[0];
        }),
    };
  }

  return {
    leases: {
      ...upkeep(SESSIONS),

      acquire: (...request) =>
        write(async (transaction) => {
          const [sessionId, owner] = request;
          await lockSession(transaction, sessionId);
          const fence = sql`lease_fence = lease_fence + case when lease_owner = ${owner} then 0 else 1 end`;
          const row = await take<{ lease_fence: number }>(transaction.db, SESSIONS, request, fence);
          return row && { sessionId, fence: row.lease_fence };
        }),

      release: (lease, ifIdle) =>
        write(async (transaction) => {
          const { db } = transaction;
          await lockSession(transaction, lease);
          const open = db.selectFrom("turns").select("id").where("session_id", "=", lease.sessionId).where(IS_OPEN);
          if (ifIdle && (await open.where("state", "=", "queued").limit(1).executeTakeFirst())) return false;
          await db
            .updateTable("sessions")
            .set({ lease_expires_at: sql`case when ${HAS_OPEN_WORK} then ${sql.lit(UNATTENDED)} end` })
            .where("session_id", "=", lease.sessionId)
            .execute();
          return true;
        }),
    },

    channelLeases: {
      ...upkeep(CHANNELS),

      acquire: (...request) =>
        write(async ({ db }) => {
          const [name, owner] = request;
          const state = JSON.stringify({ connected: false });
          const row = db.insertInto("channel_leases").values({ name, owner, expires_at: UNATTENDED, state });
          await row.onConflict((conflict) => conflict.doNothing()).execute();
          return (await take(db, CHANNELS, request, sql`state = ${state}`)) ? { name, owner } : undefined;
        }),

      release: ({ name, owner }) =>
        write(async ({ db }) => {
          await db.deleteFrom("channel_leases").where("name", "=", name).where("owner", "=", owner).execute();
          return true;
        }),
    },
  };
}

interface HolderRow {
  owner: string | null;
  held: number;
}

export function holderColumns(
  { now }: Dialect,
  { owner, expiry }: LeaseColumns = SESSIONS,
): [AliasedRawBuilder<string | null, "owner">, AliasedRawBuilder<number, "held">] {
  return [sql<string>`${owner}`.as("owner"), sql<number>`case when ${expiry} > ${now} then 1 else 0 end`.as("held")];
}

export function toHolder({ owner, held }: HolderRow): LeaseHolder | undefined {
  return owner === null ? undefined : { owner, held: held === 1 };
}

/** Whether any process is running a session or a channel. */
export async function isAnyLeaseHeld(db: Queries, { now }: Dialect): Promise<boolean> {
  const held = [SESSIONS, CHANNELS].map(({ table, expiry }) => sql`select 1 from ${table} where ${expiry} > ${now}`);
  return (await sql.join(held, sql` union `).execute(db)).rows.length > 0;
}
