import { sql } from "kysely";
import type { StoredEvent, StoredEventBody } from "../../contracts/events.ts";
import type { Database, Transaction } from "../database.ts";
import { decodeEvent, encodeVersioned } from "../event-versions.ts";
import { batches, toInteger } from "../queries.ts";
import type { Tables } from "../schema.ts";
import { firstSlice, PLAIN_SLICE } from "../slices.ts";
import type { StepTables } from "../steps.ts";
import { indexEvents, searchEvents } from "./search-entries.ts";
import { isShown, type LockedSession, lockSession } from "./session-row.ts";

const SIZE = sql<number>`octet_length(body)`;
/** Longer bodies are fetched once it is known how many of them fit in a slice. */
const SHORT_BODY = sql<
  string | null
>`case when ${SIZE} <= ${sql.lit(PLAIN_SLICE.size / PLAIN_SLICE.rows)} then body end`;

export function eventTable({ read, write, dialect }: Database): StepTables["events"] {
  return {
    append: (lease, events) =>
      write(async (transaction) => appendEvents(transaction, await lockSession(transaction, lease), events)),

    page: (sessionId, { after, before, types, mentioning, limit, from }) =>
      read(async (db) => {
        if (types?.length === 0) return { events: [], more: false };
        const ofSession = db.selectFrom("events").where("session_id", "=", sessionId).where(isShown(sessionId));
        let query = ofSession.select(["seq", "at", SIZE.as("size"), SHORT_BODY.as("body")]);
        if (after !== undefined) query = query.where("seq", ">", toInteger(after));
        if (before !== undefined) query = query.where("seq", "<", toInteger(before));
        if (types) query = query.where("type", "in", types);
        if (mentioning) query = query.where("body", "like", `%${mentioning}%`);
        const rows = await query
          .orderBy("seq", from === "oldest" ? "asc" : "desc")
          .limit(Math.min(toInteger(limit), PLAIN_SLICE.rows + 1))
          .execute();
        const slice = firstSlice(rows, PLAIN_SLICE);
        const long = slice.filter(({ body }) => body === null).map(({ seq }) => seq);
        const fetched =
          long.length > 0 ? await ofSession.select(["seq", "body"]).where("seq", "in", long).execute() : [];
        const bodies = new Map(fetched.map(({ seq, body }) => [seq, body]));
        // The session may have been deleted between the two queries.
        const events = slice.flatMap(({ seq, at, body }) => {
          const text = body ?? bodies.get(seq);
          return text === undefined ? [] : { ...decodeEvent<StoredEventBody>(text), sessionId, at, seq };
        });
        return { events, more: slice.length < rows.length };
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
