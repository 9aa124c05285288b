import type { UsageTotals } from "../../src/contracts/ledger.ts";
import type { TokenUsage } from "../../src/contracts/models.ts";
import { formatCost, formatCount, formatPercent } from "../ui/index.ts";

export type Measure = "cost" | "tokens";

export function promptTokens({ input, cacheRead, cacheWrite }: TokenUsage): number {
  return input + cacheRead + cacheWrite;
}

export function allTokens({ tokens }: UsageTotals): number {
  return promptTokens(tokens) + tokens.output;
}

/** A cost that is not known is never shown as nothing. */
export function describeCost({ requests, costUsd, unpricedRequests }: UsageTotals): string {
  const known = formatCost(requests === 0 ? 0 : costUsd);
  return costUsd !== null && unpricedRequests > 0 ? `${known} + unknown` : known;
}

export function describeCacheHits(tokens: TokenUsage): string {
  return promptTokens(tokens) === 0 ? "–" : formatPercent(tokens.cacheRead / promptTokens(tokens));
}

export const MEASURES: Record<Measure, { of(totals: UsageTotals): number; format(amount: number): string }> = {
  cost: { of: ({ costUsd }) => costUsd ?? 0, format: formatCost },
  tokens: { of: allTokens, format: formatCount },
};
