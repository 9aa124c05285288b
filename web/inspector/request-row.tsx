import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { CachedPrefix, LedgerEntry } from "../../src/contracts/ledger.ts";
import { Badge, cn, formatCost, formatCount, plural } from "../ui/index.ts";
import { describeCacheHits, promptTokens } from "../usage/figures.ts";
import { Bodies } from "./bodies.tsx";
import { Repairs } from "./repairs.tsx";

const COLUMNS =
  "grid grid-cols-[1rem_minmax(0,1fr)_auto] items-center gap-x-3 px-3 @2xl:grid-cols-[1rem_5.5rem_minmax(0,1fr)_6.5rem_3.5rem_4.5rem_4rem]";
const WIDE_ONLY = "hidden @2xl:block";
const CHANGES = {
  model: "the model changed",
  key: "the key changed",
  tools: "the tools changed",
  system: "the system prompt changed",
};

function formatMs(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

function describePrefix(prefix: CachedPrefix | null): string {
  if (!prefix) return "Nothing earlier to compare with.";
  if (!prefix.broke) return "Intact: this request extends the one before it.";
  return `Broke: ${prefix.at === "message" ? `message ${prefix.message} changed` : CHANGES[prefix.at]}.`;
}

export function RequestHeadings(): ReactNode {
  return (
    <div aria-hidden className={cn(COLUMNS, "h-9 text-right font-medium text-muted text-xs")}>
      <span />
      <span className={cn(WIDE_ONLY, "text-left")}>Time</span>
      <span className="text-left">Model</span>
      <span className={WIDE_ONLY}>In / out</span>
      <span className={WIDE_ONLY}>Cached</span>
      <span className={WIDE_ONLY}>Cost</span>
      <span>Took</span>
    </div>
  );
}

export function RequestRow({ entry }: { entry: LedgerEntry }): ReactNode {
  const { at, providerId, model, requestClass, tokens, costUsd, latencyMs, error, retries, repairs, prefix } = entry;
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary className={cn(COLUMNS, "py-2 text-right tabular-nums -outline-offset-2 hover:bg-panel")}>
        <ChevronRight className={cn("text-muted", open && "rotate-90")} />
        <span className={cn(WIDE_ONLY, "text-left text-muted")}>{new Date(at).toLocaleTimeString()}</span>
        <span className="flex flex-wrap items-center gap-x-1.5 gap-y-1 text-left">
          <span className="mr-0.5 truncate">{`${providerId}/${model}`}</span>
          {requestClass !== "main" && <Badge>{requestClass === "auxiliary" ? "background" : requestClass}</Badge>}
          {error !== null && <Badge tone="danger">{entry.attempts === 0 ? "not sent" : "failed"}</Badge>}
          {retries.length > 0 && <Badge tone="warning">{plural(retries.length, "retry", "retries")}</Badge>}
          {repairs.length > 0 && <Badge tone="warning">{plural(repairs.length, "repair", "repairs")}</Badge>}
          {prefix?.broke && <Badge tone="warning">prefix broke</Badge>}
        </span>
        <span className={WIDE_ONLY}>{`${formatCount(promptTokens(tokens))} / ${formatCount(tokens.output)}`}</span>
        <span className={WIDE_ONLY}>{describeCacheHits(tokens)}</span>
        <span className={WIDE_ONLY}>{formatCost(costUsd)}</span>
        <span>{formatMs(latencyMs)}</span>
      </summary>
      {open && <RequestDetails entry={entry} />}
    </details>
  );
}

function Fact({ name, className, children }: { name: string; className?: string; children: ReactNode }): ReactNode {
  return (
    <>
      <dt className="text-muted">{name}</dt>
      <dd className={cn("wrap-anywhere mb-2 @2xl:mb-0", className)}>{children}</dd>
    </>
  );
}

function RequestDetails({ entry }: { entry: LedgerEntry }): ReactNode {
  const { at, keyLabel, tokens, costUsd, latencyMs, firstContentMs, error, retries, prefix, dropped, bodiesId } = entry;
  const { input, cacheRead, cacheWrite, output } = tokens;
  const counts = Object.entries({ input, "read from cache": cacheRead, "written to cache": cacheWrite, output });
  return (
    <div className="grid grid-cols-1 gap-4 border-t bg-panel p-4 @2xl:pl-10">
      <dl className="grid gap-x-3 @2xl:grid-cols-[5.5rem_minmax(0,1fr)] @2xl:gap-y-2">
        {error !== null && (
          <Fact name="Error" className="whitespace-pre-wrap text-danger">
            {error}
          </Fact>
        )}
        <Fact name="Timing">
          {new Date(at).toLocaleString()}.{" "}
          {firstContentMs === null ? "No content" : `First content after ${formatMs(firstContentMs)}`},{" "}
          {formatMs(latencyMs)} in all.
        </Fact>
        <Fact name="Key">{keyLabel ?? "None"}</Fact>
        <Fact name="Tokens">
          {counts.map(([name, count]) => `${count.toLocaleString("en")} ${name}`).join(", ")}. Cost:{" "}
          {formatCost(costUsd)}
          {entry.costFrom === "estimate" && costUsd !== null && ", an estimate"}.
        </Fact>
        <Fact name="Cached prefix">{describePrefix(prefix)}</Fact>
        <Fact name="Retries">
          {retries.length === 0 && "None"}
          {[...retries.entries()].map(([place, { reason, waitMs }]) => (
            <p key={place}>
              {reason}{" "}
              <span className="text-muted">
                {waitMs === 0 ? "Moved to another key or model." : `Waited ${formatMs(waitMs)}.`}
              </span>
            </p>
          ))}
        </Fact>
        {entry.repairs.length > 0 && (
          <Fact name="Repairs">
            <Repairs repairs={entry.repairs} />
          </Fact>
        )}
        <Fact name="Dropped">
          {dropped.length === 0 && "Nothing"}
          {[...dropped.entries()].map(([place, { what, why }]) => (
            <p key={place}>
              {what}: <span className="text-muted">{why}</span>
            </p>
          ))}
        </Fact>
      </dl>
      {bodiesId !== null && <Bodies bodiesId={bodiesId} />}
    </div>
  );
}
