import { sql } from "kysely";
import type { LedgerEntry } from "../../contracts/ledger.ts";
import type { Queries } from "../database.ts";
import { QUARTER_HOUR_MS } from "./ledger-sums.ts";

/** A quarter hour's sum is kept in parts, so that writers seldom wait for one another. */
const PARTS = 8;

export async function addSpending(db: Queries, entries: LedgerEntry[]): Promise<void> {
  const sums = new Map<number, number>();
  for (const { at, costUsd } of entries) {
    const since = Math.floor(at / QUARTER_HOUR_MS) * QUARTER_HOUR_MS;
    if (costUsd) sums.set(since, (sums.get(since) ?? 0) + costUsd);
  }
  const part = Math.floor(Math.random() * PARTS);
  // In order, so that two writers cannot each hold a row that the other needs.
  for (const [since, cost] of [...sums].sort(([a], [b]) => a - b)) {
    await db
      .insertInto("spending")
      .values({ since, part, cost_usd: cost })
      .onConflict((conflict) =>
        conflict.columns(["since", "part"]).doUpdateSet({ cost_usd: sql`spending.cost_usd + excluded.cost_usd` }),
      )
      .execute();
  }
}

/** `since` must be the start of a quarter hour. */
export async function spentSince(db: Queries, since: number): Promise<number> {
  const sum = sql<number>`coalesce(sum(cost_usd), 0)`.as("cost");
  return (await db.selectFrom("spending").select(sum).where("since", ">=", since).executeTakeFirstOrThrow()).cost;
}
