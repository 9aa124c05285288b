import type { ReactNode } from "react";
import type { UsageTotals } from "../../src/contracts/ledger.ts";
import { formatCost, formatCount, plural } from "../ui/index.ts";
import { allTokens, describeCacheHits, promptTokens } from "./figures.ts";

export function Stats({ totals }: { totals: UsageTotals }): ReactNode {
  const { requests, tokens, costUsd, unpricedRequests } = totals;
  const stats = [
    [
      "Cost",
      formatCost(costUsd),
      unpricedRequests > 0 && `${costUsd === null ? "" : "+ "}${plural(unpricedRequests, "request")} with no price`,
    ],
    [
      "Requests",
      requests.toLocaleString("en"),
      `${formatCount(Math.round(allTokens(totals) / requests))} tokens on average`,
    ],
    [
      "Tokens",
      formatCount(allTokens(totals)),
      `${formatCount(promptTokens(tokens))} in, ${formatCount(tokens.output)} out`,
    ],
    ["Cache hits", describeCacheHits(tokens), `${formatCount(tokens.cacheRead)} tokens read`],
  ] as const;
  return (
    <dl className="grid grid-cols-2 gap-px overflow-hidden rounded-lg border bg-line shadow-card lg:grid-cols-4">
      {stats.map(([name, figure, note]) => (
        <div key={name} className="bg-raised p-4">
          <dt className="text-muted text-xs">{name}</dt>
          <dd className="mt-0.5 font-semibold text-xl tabular-nums tracking-tight">{figure}</dd>
          {note && <dd className="text-muted text-xs">{note}</dd>}
        </div>
      ))}
    </dl>
  );
}
