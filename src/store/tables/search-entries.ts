import type { StoredEvent } from "../../contracts/events.ts";
import type { SearchHit } from "../../contracts/sessions.ts";
import type { Dialect, Queries } from "../database.ts";
import { decodeEvent } from "../event-versions.ts";
import { searchableText } from "../search/searchable-text.ts";
import { findSnippet } from "../search/snippet.ts";
import { indexTerms, parseQuery, queryTerms } from "../search/words.ts";
import type { EventTable } from "../store.ts";

const LARGEST_PAGE = 5000;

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
  dialect: Dialect,
  query: string,
  { cwd, sessionId, limit }: Parameters<EventTable["search"]>[1],
): Promise<SearchHit[]> {
  const words = parseQuery(query);
  if (words.length === 0) return [];
  let candidates = dialect
    .searchEntries(db, queryTerms(words))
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
      const snippet = row && findSnippet(searchableText(decodeEvent(row.body)), words);
      if (row && snippet) hits.set(id, { sessionId: session_id, title: row.title, cwd: row.cwd, seq, at, snippet });
    }
    if (hits.size >= limit || page.length < size) return [...hits.values()];
  }
}
