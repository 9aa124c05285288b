import { type ReactNode, useState } from "react";
import type { UsageRow } from "../../src/contracts/ledger.ts";
import { Button, Card, formatCount, plural, Section } from "../ui/index.ts";
import { allTokens, describeCost, MEASURES, type Measure } from "./figures.ts";

const FIRST_ROWS = 8;
const MORE_ROWS = 50;

interface RankingProps<Row> {
  title: string;
  rows: Row[];
  measure: Measure;
  label(row: Row): ReactNode;
}

/** Groups as bars, the largest first. */
export function Ranking<Row extends UsageRow>({ title, rows, measure, label }: RankingProps<Row>): ReactNode {
  const [limit, setLimit] = useState(FIRST_ROWS);
  const { of } = MEASURES[measure];
  const ranked = rows.toSorted((a, b) => of(b) - of(a) || allTokens(b) - allTokens(a));
  const largest = (ranked[0] && of(ranked[0])) || 1;
  return (
    <Section title={title}>
      <Card className="grid grid-cols-1 gap-4 p-4">
        <ol aria-label={title} className="grid grid-cols-1 gap-4 tabular-nums">
          {ranked.slice(0, limit).map((row) => {
            const [cost, tokens] = [describeCost(row), `${formatCount(allTokens(row))} tokens`];
            return (
              <li key={row.group} className="grid grid-cols-[minmax(0,1fr)_auto] gap-x-4 gap-y-1">
                <span dir="auto" className="truncate text-left">
                  {label(row)}
                </span>
                <span className="font-medium">{measure === "cost" ? cost : tokens}</span>
                <span className="col-span-full h-1.5 rounded-full bg-subtle">
                  <span
                    className="block h-full rounded-full bg-accent"
                    style={{ width: `${(100 * of(row)) / largest}%` }}
                  />
                </span>
                <span className="col-span-full text-muted text-xs">
                  {plural(row.requests, "request")} ·{" "}
                  {measure === "cost" ? tokens : row.costUsd === null ? "cost unknown" : cost}
                </span>
              </li>
            );
          })}
        </ol>
        {ranked.length > limit && (
          <Button size="sm" onClick={() => setLimit(limit + MORE_ROWS)}>
            Show more
          </Button>
        )}
      </Card>
    </Section>
  );
}
