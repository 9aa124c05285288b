import { CornerDownRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { DelegatedSession } from "../../src/contracts/assistant.ts";
import type { SessionInfo } from "../../src/contracts/sessions.ts";
import { useAction, useCommand } from "../api/queries.ts";
import { Badge, Button, baseName, Card, ErrorNote, Section } from "../ui/index.ts";
import { describeCost } from "../usage/figures.ts";
import { isAtWork, STATES, stateOf } from "./states.ts";

export function SessionsTab({ session }: { session: SessionInfo | null }): ReactNode {
  const { data, error } = useCommand("assistant:listSessions", {}, { refetchInterval: 2000 });
  const present = data?.trees.find(([root]) => root?.sessionId === session?.sessionId) ?? [];
  const earlier = data?.trees.filter((tree) => tree !== present) ?? [];
  const [root, ...below] = present;
  return (
    <>
      <Section
        title="Delegated sessions"
        description="What this conversation has started. None has wider permissions than the one above it."
        actions={
          root && (
            <p className="shrink-0 text-right text-muted text-xs">
              In all{" "}
              <span className="block font-semibold text-base text-ink tabular-nums">
                {describeCost(root.totalUsage)}
              </span>
            </p>
          )
        }
      >
        <ErrorNote error={error} />
        <Card className="divide-y">
          <Tree sessions={present} />
          {below.length === 0 && (
            <p className="p-3 text-muted">None yet. Ask the assistant to hand a job to another session.</p>
          )}
        </Card>
      </Section>
      {earlier.length > 0 && (
        <Section title="From earlier conversations" description="Work that has gone on since this one began.">
          {earlier.map((tree) => (
            <Card key={tree[0]?.sessionId}>
              <Tree sessions={tree} />
            </Card>
          ))}
        </Section>
      )}
    </>
  );
}

function Tree({ sessions }: { sessions: DelegatedSession[] }): ReactNode {
  return (
    <ul className="divide-y empty:hidden">
      {sessions.map((each) => (
        <Row key={each.sessionId} session={each} />
      ))}
    </ul>
  );
}

function Row({ session }: { session: DelegatedSession }): ReactNode {
  const { sessionId, depth, title, model, engine, cwd, archived, background, usage, totalUsage } = session;
  const state = depth > 0 || isAtWork(session) ? stateOf(session) : null;
  const stop = useAction("assistant:stop", { refreshes: ["assistant:listSessions", "assistant:tree"] });
  return (
    <li
      className="flex flex-wrap items-center justify-end gap-2.5 p-3"
      style={{ paddingLeft: `${0.75 + Math.max(0, depth - 1) * 1.5}rem` }}
    >
      {depth > 0 && <CornerDownRight className="text-muted" />}
      <div className="min-w-0 flex-1 basis-44">
        <Link
          href={depth === 0 && !archived ? "/assistant" : `/sessions/${sessionId}`}
          className="block truncate font-medium hover:underline"
        >
          {title ?? "New session"}
        </Link>
        <p className="wrap-anywhere text-muted text-xs">
          <span title={cwd}>{baseName(cwd)}</span> · {model}
          {engine === "light" && " · light"} · {describeCost(usage)}
          {depth > 0 && totalUsage.requests > usage.requests && ` (${describeCost(totalUsage)} with its sessions)`}
        </p>
        {background.length > 0 && <p className="truncate text-muted text-xs">{background.join(" · ")}</p>}
      </div>
      {state && <Badge tone={STATES[state].tone}>{STATES[state].label}</Badge>}
      {isAtWork(session) && (
        <Button size="sm" busy={stop.isPending} onClick={() => stop.mutate({ sessionId })}>
          Stop <span className="sr-only">{title}</span>
        </Button>
      )}
    </li>
  );
}
