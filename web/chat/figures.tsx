import { Popover } from "radix-ui";
import type { ReactNode } from "react";
import type { SessionInfo } from "../../src/client/index.ts";
import type { QuotaWindows } from "../../src/contracts/models.ts";
import { useCommand } from "../api/queries.ts";
import { Badge, cn, formatCount, formatDuration, formatPercent, formatTime, useNow } from "../ui/index.ts";
import { FLOATING } from "../ui/menu.tsx";
import { describeCacheHits, describeCost } from "../usage/figures.ts";
import { useOverview } from "./sessions.ts";

const PARTS = [
  ["system", "System prompt"],
  ["tools", "Tool definitions"],
  ["messages", "Messages and instructions"],
  ["results", "Tool results"],
] as const;

function Quota({ name, window }: { name: string; window: QuotaWindows["fiveHour"] }): ReactNode {
  const now = useNow(10_000);
  // After its reset nothing is known of a window until the next reply.
  if (!window || (window.resetsAt ?? now) < now) return null;
  const { utilization, resetsAt } = window;
  return (
    <Badge
      tone={utilization >= 0.95 ? "danger" : utilization >= 0.75 ? "warning" : "neutral"}
      title={resetsAt ? `The ${name} window resets ${formatTime(resetsAt)}` : undefined}
    >
      {name} {formatPercent(utilization)}
      {resetsAt && <span className="font-normal"> · resets in {formatDuration(resetsAt - now)}</span>}
    </Badge>
  );
}

function Context({ sessionId }: { sessionId: string }): ReactNode {
  const context = useOverview(sessionId)?.context;
  if (!context) return null;
  const { used, window, parts } = context;
  const share = Math.min(used / window, 1);
  const rows = parts ? PARTS.map(([part, name]) => [name, parts[part]] as const) : [["Used", used] as const];
  return (
    <Popover.Root>
      <Popover.Trigger className="flex min-h-8 cursor-pointer items-center gap-1.5 rounded-md hover:text-ink pointer-coarse:min-h-11">
        <svg aria-hidden viewBox="0 0 16 16" fill="none" strokeWidth="2.5" className="size-3.5 -rotate-90">
          <circle cx="8" cy="8" r="6" className="stroke-line-strong" />
          <circle
            cx="8"
            cy="8"
            r="6"
            pathLength="1"
            strokeDasharray={`${share} 1`}
            className={share > 0.8 ? "stroke-warning" : "stroke-accent"}
          />
        </svg>
        {formatPercent(share)} context
      </Popover.Trigger>
      <Popover.Portal>
        <Popover.Content
          aria-label="What fills the context window"
          collisionPadding={8}
          className={cn(FLOATING, "w-64 p-3 tabular-nums")}
        >
          <p className="mb-2 font-medium">{`${formatCount(used)} of ${formatCount(window)} tokens`}</p>
          <dl className="grid gap-2 text-xs">
            {[...rows, ["Free", Math.max(0, window - used)] as const].map(([name, tokens]) => (
              <div key={name} className="grid grid-cols-[1fr_auto] gap-y-1">
                <dt className="text-muted">{name}</dt>
                <dd>{formatCount(tokens)}</dd>
                <dd aria-hidden className="col-span-2 h-1 rounded-full bg-subtle">
                  <div
                    className={cn("h-1 rounded-full", name === "Free" ? "bg-line-strong" : "bg-accent")}
                    style={{ width: `${Math.min(tokens / window, 1) * 100}%` }}
                  />
                </dd>
              </div>
            ))}
          </dl>
        </Popover.Content>
      </Popover.Portal>
    </Popover.Root>
  );
}

/** Context used, cost, cache hit rate, and the provider's quota windows. */
export function Figures({ session, className }: { session: SessionInfo; className?: string }): ReactNode {
  const { data: totals } = useCommand("usage:totals", { sessionId: session.sessionId });
  const quota = useCommand("quota:list", {}).data?.quotas.find(({ providerId }) =>
    session.model.startsWith(`${providerId}/`),
  );
  return (
    <div
      className={cn(
        "items-center gap-x-3.5 gap-y-1 whitespace-nowrap text-muted text-xs tabular-nums empty:hidden",
        className,
      )}
    >
      <Context sessionId={session.sessionId} />
      {totals && totals.requests > 0 && (
        <>
          <span title="The cost of this session">
            {totals.costUsd === null ? "cost unknown" : describeCost(totals)}
          </span>
          <span title="The share of prompt tokens that were read from the provider's cache">
            {describeCacheHits(totals.tokens)} cached
          </span>
        </>
      )}
      {quota && (
        <span className="flex gap-1.5">
          <Quota name="5h" window={quota.windows.fiveHour} />
          <Quota name="7d" window={quota.windows.sevenDay} />
        </span>
      )}
    </div>
  );
}
