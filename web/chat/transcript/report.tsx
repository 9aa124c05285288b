import { CornerDownRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Report } from "../../../src/contracts/reports.ts";
import { STATES } from "../../assistant/states.ts";
import { Badge } from "../../ui/index.ts";
import { Markdown } from "../../ui/markdown.tsx";
import { Scroller } from "../../ui/text-boxes.tsx";
import { sessionPath, titleOf, useSession } from "../sessions.ts";

/** What a session that was handed work has sent back. */
export function ReportCard({ report: { sessionId, outcome, text }, seq }: { report: Report; seq: number }): ReactNode {
  const { data: session, isError } = useSession(sessionId);
  return (
    <div data-seq={seq} className="mb-3 rounded-lg border bg-well">
      <p className="flex items-center gap-2 px-3 py-2 pointer-coarse:py-0 text-muted">
        <CornerDownRight />
        <span className="shrink-0">Report from</span>
        {isError && "a deleted session"}
        {session && (
          <Link href={sessionPath(sessionId)} className="truncate font-medium text-ink underline">
            <bdi>{titleOf(session)}</bdi>
          </Link>
        )}
        <Badge tone={STATES[outcome].tone} className="ml-auto">
          {STATES[outcome].label}
        </Badge>
      </p>
      {text && (
        <Scroller className="max-h-60 border-t px-3 py-2">
          {outcome === "failed" ? (
            <p className="wrap-anywhere whitespace-pre-wrap">{text}</p>
          ) : (
            <Markdown text={text} />
          )}
        </Scroller>
      )}
    </div>
  );
}
