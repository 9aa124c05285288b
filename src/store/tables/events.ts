import { sql } from "kysely";
import type { StoredEvent, StoredEventBody } from "../../contracts/events.ts";
import type { Database, Transaction } from "../database.ts";
import { decodeEvent, encodeVersioned } from "../event-versions.ts";
import { batches, toInteger } from "../queries.ts";
import type { Tables } from "../schema.ts";
import type { EventTable } from "../store.ts";
import { indexEvents, searchEvents } from "./search-entries.ts";
import { isShown, type LockedSession, lockSession } from "./session-row.ts";

export function eventTable({ read, write, dialect }: Database): EventTable {
  return {
    append: (lease, events) =>
      write(async (transaction) => appendEvents(transaction, await lockSession(transaction, lease), events)),

    read: (sessionId, { after, before, types, mentioning, limit, from }) =>
      read(async (db) => {
        if (types?.length === 0) return [];
        let query = db
          .selectFrom("events")
          .select(["seq", "at", "body"])
          .where("session_id", "=", sessionId)
          .where(isShown(sessionId));
        if (after !== undefined) query = query.where("seq", ">", toInteger(after));
        if (before !== undefined) query = query.where("seq", "<", toInteger(before));
        if (types) query = query.where("type", "in", types);
        if (mentioning) query = query.where("body", "like", `%${mentioning}%`);
        const rows = await query
          .orderBy("seq", from === "oldest" ? "asc" : "desc")
          .limit(toInteger(limit))
          .execute();
        if (from === "newest") rows.reverse();
        return rows.map(({ seq, at, body }) => ({ ...decodeEvent<StoredEventBody>(body), sessionId, at, seq }));
      }),

    search: (query, filter) => read((db) => searchEvents(db, dialect, query, filter)),
  };
}

/** Numbers, stores and indexes the events, and tells other processes that the session has changed. */
export async function appendEvents(
  { db, announce }: Transaction,
  { session_id: sessionId, last_seq: lastSeq }: LockedSession,
  bodies: (StoredEventBody & { at?: number })[],
): Promise<StoredEvent[]> {
  announce({ kind: "session", sessionId, fromSeq: lastSeq + 1 });
  if (bodies.length === 0) return [];
  const now = Date.now();
  const events = bodies.map((body, index) => ({ ...body, sessionId, at: body.at ?? now, seq: lastSeq + 1 + index }));
  for (const batch of batches(events)) {
    await db.insertInto("events").values(batch.map(toRow)).execute();
    await indexEvents(db, batch);
  }
  const latest = events.reduce((time, { at }) => Math.max(time, at), 0);
  await db
    .updateTable("sessions")
    .set({
      last_seq: lastSeq + events.length,
      updated_at: sql`case when updated_at > ${latest} then updated_at else ${latest} end`,
    })
    .where("session_id", "=", sessionId)
    .execute();
  return events;
}

function toRow({ sessionId, seq, at, ...body }: StoredEvent): Tables["events"] {
  return { session_id: sessionId, seq, at, type: body.type, body: encodeVersioned(body) };
}
