import type { Expression, Insertable, Selectable, SelectQueryBuilder } from "kysely";
import type { LedgerEntry } from "../../contracts/ledger.ts";
import type { Database, Queries } from "../database.ts";
import { batches, toInteger } from "../queries.ts";
import type { Tables } from "../schema.ts";
import type { LedgerFilter, LedgerTable } from "../store.ts";
import { QUARTER_HOUR_MS, summarize, total } from "./ledger-sums.ts";
import { addSpending, spentSince } from "./spending.ts";

export function ledgerTable({ read, write }: Database): LedgerTable {
  return {
    add: (entries) =>
      write(async ({ db }) => {
        for (const batch of batches(entries)) await db.insertInto("ledger").values(batch.map(toRow)).execute();
        await addSpending(db, entries);
      }),

    list: (filter) =>
      read(async (db) => {
        const rows = await matching(db, filter)
          .selectAll()
          .orderBy("at", "desc")
          .orderBy("id", "desc")
          .limit(toInteger(filter.limit))
          .execute();
        return rows.map(toEntry);
      }),

    totals: (filter) => read((db) => total(matching(db, filter))),

    cost: (filter) =>
      read(async (db) => {
        const { sessionId, since = 0, until } = filter;
        const isSummed = sessionId === undefined && until === undefined && since % QUARTER_HOUR_MS === 0;
        return isSummed ? spentSince(db, since) : ((await total(matching(db, filter))).costUsd ?? 0);
      }),

    summarize: (filter, by, timeZone) => read((db) => summarize(matching(db, filter), by, timeZone)),
  };
}

/** What was spent outlives its session, but nothing that the model wrote does. */
export async function detachLedgerRows(db: Queries, chosen: Expression<boolean>): Promise<void> {
  const rows = await db
    .updateTable("ledger")
    .set({ session_id: null })
    .where(chosen)
    .returning(["id", "details"])
    .execute();
  for (const { id, details } of rows.filter((row) => row.details.includes('"sent":'))) {
    const erased = JSON.stringify(JSON.parse(details, (name, value) => (name === "sent" ? "" : value)));
    await db.updateTable("ledger").set({ details: erased }).where("id", "=", id).execute();
  }
}

function matching(
  db: Queries,
  { sessionId, since, until }: LedgerFilter,
): SelectQueryBuilder<Tables, "ledger", object> {
  let query = db.selectFrom("ledger");
  if (sessionId !== undefined) query = query.where("session_id", "=", sessionId);
  if (since !== undefined) query = query.where("at", ">=", since);
  if (until !== undefined) query = query.where("at", "<", until);
  return query;
}

function toRow({
  at,
  sessionId,
  providerId,
  model,
  keyLabel,
  tokens,
  costUsd,
  ...details
}: LedgerEntry): Insertable<Tables["ledger"]> {
  return {
    at,
    session_id: sessionId,
    provider_id: providerId,
    model,
    key_label: keyLabel,
    input_tokens: tokens.input,
    output_tokens: tokens.output,
    cache_read_tokens: tokens.cacheRead,
    cache_write_tokens: tokens.cacheWrite,
    cost_usd: costUsd,
    details: JSON.stringify(details),
  };
}

function toEntry(row: Selectable<Tables["ledger"]>): LedgerEntry {
  return {
    at: row.at,
    sessionId: row.session_id,
    providerId: row.provider_id,
    model: row.model,
    keyLabel: row.key_label,
    tokens: {
      input: row.input_tokens,
      output: row.output_tokens,
      cacheRead: row.cache_read_tokens,
      cacheWrite: row.cache_write_tokens,
    },
    costUsd: row.cost_usd,
    // Rows of the first release lack it.
    repairs: [],
    ...JSON.parse(row.details),
  };
}
