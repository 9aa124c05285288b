import { type RawBuilder, type SelectQueryBuilder, sql } from "kysely";
import type { Database, Dialect, Queries } from "../database.ts";
import { batches } from "../queries.ts";
import type { Tables } from "../schema.ts";
import type { LeaseHolder, LeaseTable } from "../store.ts";
import { IS_UNSPENT } from "./dialogs.ts";
import { lockSession, UNATTENDED } from "./session-row.ts";
import { IS_OPEN } from "./turns.ts";

interface HolderRow {
  session_id: string;
  lease_owner: string | null;
  lease_fence: number;
  held: number;
}

/** As one value, so that it is worked out for each session in turn, and never by a join over all open turns. */
export const HAS_OPEN_WORK = sql<boolean>`coalesce(
  (select true from turns where session_id = sessions.session_id and ${IS_OPEN} limit 1),
  (select true from dialogs where session_id = sessions.session_id and ${IS_UNSPENT} limit 1),
  false)`;

export function leaseTable({ read, write, dialect }: Database): LeaseTable {
  const expiry = (ttlMs: number): RawBuilder<number> => sql`${dialect.now} + ${ttlMs}`;
  return {
    acquire: (sessionId, owner, ttlMs, replacing) =>
      write(async (transaction) => {
        const { db } = transaction;
        await lockSession(transaction, sessionId);
        const row = await selectHolders(db, dialect).where("session_id", "=", sessionId).executeTakeFirstOrThrow();
        if (row.held && row.lease_owner !== owner && row.lease_owner !== replacing) return undefined;
        const fence = row.lease_owner === owner ? row.lease_fence : row.lease_fence + 1;
        await db
          .updateTable("sessions")
          .set({ lease_owner: owner, lease_fence: fence, lease_expires_at: expiry(ttlMs) })
          .where("session_id", "=", sessionId)
          .execute();
        return { sessionId, fence };
      }),

    renew: (leases, ttlMs) =>
      write(async ({ db }) => {
        const kept = new Map<string, number>();
        for (const batch of batches(leases)) {
          const rows = await db
            .updateTable("sessions")
            // A renewal that crosses a release must not take the lease back.
            .set({
              lease_expires_at: sql`case when lease_expires_at > ${UNATTENDED} then ${expiry(ttlMs)} else lease_expires_at end`,
            })
            .where(
              "session_id",
              "in",
              batch.map(({ sessionId }) => sessionId),
            )
            .where(({ eb, refTuple, tuple }) =>
              eb(
                refTuple("session_id", "lease_fence"),
                "in",
                batch.map(({ sessionId, fence }) => tuple(sessionId, fence)),
              ),
            )
            .returning(["session_id", "lease_fence"])
            .execute();
          for (const row of rows) kept.set(row.session_id, row.lease_fence);
        }
        return leases.filter(({ sessionId, fence }) => kept.get(sessionId) !== fence);
      }),

    release: (lease, ifIdle) =>
      write(async (transaction) => {
        const { db } = transaction;
        await lockSession(transaction, lease);
        const queued = db
          .selectFrom("turns")
          .select("id")
          .where("session_id", "=", lease.sessionId)
          .where(IS_OPEN)
          .where("state", "=", "queued")
          .limit(1);
        if (ifIdle && (await queued.executeTakeFirst())) return false;
        await db
          .updateTable("sessions")
          .set({ lease_expires_at: sql`case when ${HAS_OPEN_WORK} then ${sql.lit(UNATTENDED)} end` })
          .where("session_id", "=", lease.sessionId)
          .execute();
        return true;
      }),

    holder: (sessionId) =>
      read(async (db) => {
        const row = await selectHolders(db, dialect).where("session_id", "=", sessionId).executeTakeFirst();
        return row && toHolder(row);
      }),
  };
}

export function selectHolders(db: Queries, { now }: Dialect): SelectQueryBuilder<Tables, "sessions", HolderRow> {
  const held = sql<number>`case when lease_expires_at > ${now} then 1 else 0 end`;
  return db.selectFrom("sessions").select(["session_id", "lease_owner", "lease_fence", held.as("held")]);
}

export function toHolder({ lease_owner: owner, held }: HolderRow): LeaseHolder | undefined {
  return owner === null ? undefined : { owner, held: held === 1 };
}

/** Whether any process is running a session or a channel. */
export async function isAnyLeaseHeld(db: Queries, { now }: Dialect): Promise<boolean> {
  const { rows } = await sql`
    select 1 from sessions where lease_expires_at > ${now} union select 1 from channel_leases where expires_at > ${now}
  `.execute(db);
  return rows.length > 0;
}
