import type { Generated } from "kysely";
import type { StoredEvent } from "../../contracts/events.ts";
import type { SearchHit } from "../../contracts/sessions.ts";
import type { Queries, SearchIndex, Transaction } from "../database.ts";
import { searchableText } from "../search/searchable-text.ts";
import { findSnippet } from "../search/snippet.ts";
import { indexTerms, parseQuery, queryTerms } from "../search/words.ts";
import type { EventTable } from "../store.ts";
import { ownedBySession, required } from "./columns.ts";

/** The words of one event. They are cut in `search/words.ts`, so that both databases find the same things. */
export interface SearchEntryRow {
  id: Generated<number>;
  session_id: string;
  seq: number;
  at: number;
  terms: string;
}

const LARGEST_PAGE = 5000;

export async function createSearchEntries({ db, dialect }: Transaction): Promise<void> {
  await db.schema
    .createTable("search_entries")
    .addColumn("id", dialect.serial)
    .addColumn("session_id", dialect.text, ownedBySession)
    .addColumn("seq", "integer", required)
    .addColumn("at", "double precision", required)
    .addColumn("terms", dialect.search.termsType, required)
    .execute();
  await db.schema.createIndex("search_entries_by_session").on("search_entries").column("session_id").execute();
  await dialect.search.create(db);
}

export async function indexEvents(db: Queries, events: StoredEvent[]): Promise<void> {
  const rows = events
    .map((event) => ({
      session_id: event.sessionId,
      seq: event.seq,
      at: event.at,
      terms: indexTerms(searchableText(event)).join(" "),
    }))
    .filter(({ terms }) => terms !== "");
  if (rows.length > 0) await db.insertInto("search_entries").values(rows).execute();
}

export async function searchEvents(
  db: Queries,
  index: SearchIndex,
  query: string,
  { cwd, sessionId, limit }: Parameters<EventTable["search"]>[1],
): Promise<SearchHit[]> {
  const words = parseQuery(query);
  if (words.length === 0) return [];
  let candidates = index
    .matching(db, queryTerms(words))
    .select(["id", "session_id", "seq", "at"])
    .orderBy("at", "desc")
    .orderBy("id", "desc");
  if (sessionId !== undefined) candidates = candidates.where("session_id", "=", sessionId);
  if (cwd !== undefined) {
    candidates = candidates.where(
      "session_id",
      "in",
      db.selectFrom("sessions").select("session_id").where("cwd", "=", cwd),
    );
  }

  // The index knows which pairs of characters an event has, but not their order, so each candidate is checked.
  const hits = new Map<number, SearchHit>();
  for (let offset = 0, size = 200; ; offset += size, size = Math.min(size * 4, LARGEST_PAGE)) {
    const page = await candidates.limit(size).offset(offset).execute();
    for (const { id, session_id, seq, at } of page) {
      if (hits.size >= limit) break;
      const row = await db
        .selectFrom("events")
        .innerJoin("sessions", "sessions.session_id", "events.session_id")
        .select(["body", "title", "cwd"])
        .where("events.session_id", "=", session_id)
        .where("seq", "=", seq)
        .executeTakeFirst();
      const snippet = row && findSnippet(searchableText(JSON.parse(row.body)), words);
      if (row && snippet) hits.set(id, { sessionId: session_id, title: row.title, cwd: row.cwd, seq, at, snippet });
    }
    if (hits.size >= limit || page.length < size) return [...hits.values()];
  }
}
