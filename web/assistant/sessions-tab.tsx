import { CornerDownRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { DelegatedSession } from "../../src/contracts/assistant.ts";
import type { SessionInfo, SessionStatus } from "../../src/contracts/sessions.ts";
import { useAction, useCommand } from "../api/queries.ts";
import { Badge, Button, Card, ErrorNote, Section, type Tone } from "../ui/index.ts";
import { describeCost } from "../usage/figures.ts";

const STATUSES: Record<Exclude<SessionStatus, "idle">, { label: string; tone: Tone }> = {
  queued: { label: "Queued", tone: "neutral" },
  running: { label: "Working", tone: "accent" },
  waiting: { label: "Needs you", tone: "warning" },
};

export function SessionsTab({ session }: { session: SessionInfo | null }): ReactNode {
  const input = { sessionId: session?.sessionId ?? "" };
  const { data, error } = useCommand("assistant:tree", input, { enabled: session !== null, refetchInterval: 2000 });
  const [root, ...below] = data?.sessions ?? [];
  return (
    <Section
      title="Delegated sessions"
      description="What this conversation has started. None has wider permissions than the one above it."
      actions={
        root && (
          <p className="shrink-0 text-right text-muted text-xs">
            In all{" "}
            <span className="block font-semibold text-base text-ink tabular-nums">{describeCost(root.totalUsage)}</span>
          </p>
        )
      }
    >
      <ErrorNote error={error} />
      <Card className="divide-y">
        <ul className="divide-y empty:hidden">
          {data?.sessions.map((each) => (
            <Row key={each.sessionId} session={each} />
          ))}
        </ul>
        {below.length === 0 && (
          <p className="p-3 text-muted">None yet. Ask the assistant to hand a job to another session.</p>
        )}
      </Card>
    </Section>
  );
}

function Row({ session }: { session: DelegatedSession }): ReactNode {
  const { sessionId, depth, title, model, engine, status, usage, totalUsage } = session;
  const stop = useAction("assistant:stop", { refreshes: ["assistant:tree"] });
  return (
    <li className="flex items-center gap-2.5 p-3" style={{ paddingLeft: `${0.75 + Math.max(0, depth - 1) * 1.5}rem` }}>
      {depth > 0 && <CornerDownRight className="text-muted" />}
      <div className="min-w-0 flex-1">
        <Link
          href={depth === 0 ? "/assistant" : `/sessions/${sessionId}`}
          className="block truncate font-medium hover:underline"
        >
          {title ?? "New session"}
        </Link>
        <p className="wrap-anywhere text-muted text-xs">
          {model}
          {engine === "light" && " · light"} · {describeCost(usage)}
          {depth > 0 && totalUsage.requests > usage.requests && ` (${describeCost(totalUsage)} with its sessions)`}
        </p>
      </div>
      {status !== "idle" && (
        <>
          <Badge tone={STATUSES[status].tone}>{STATUSES[status].label}</Badge>
          <Button size="sm" busy={stop.isPending} onClick={() => stop.mutate({ sessionId })}>
            Stop <span className="sr-only">{title}</span>
          </Button>
        </>
      )}
    </li>
  );
}
