import type { EventOf } from "./events.ts";

/** What a session that was handed work sends back. */
export type Report = Pick<EventOf<"result">, "sessionId" | "outcome" | "text">;

/** Begins the message in which a session hears, unasked, from one that it started. */
export const REPORT_MARK = "[A report, not a message from the user] ";
const HEADING = /^Session (\S+) (completed|failed|was interrupted)\. It says:\n/;

/** A session's result, in words for the one that handed it the work. */
export function writeReport({ sessionId, outcome, text }: Report): string {
  return `Session ${sessionId} ${outcome === "interrupted" ? "was interrupted" : outcome}. It says:\n${text}`;
}

/** Undefined for any other message. One from a chat, whose id names its channel, cannot pass for a report. */
export function readReport({ origin, messageId, text }: EventOf<"user_message">): Report | undefined {
  if (origin !== "remote" || messageId.includes(":") || !text.startsWith(REPORT_MARK)) return undefined;
  const report = text.slice(REPORT_MARK.length);
  const [heading, sessionId, ended] = HEADING.exec(report) ?? [];
  if (!heading || !sessionId) return undefined;
  const outcome = ended === "completed" || ended === "failed" ? ended : "interrupted";
  return { sessionId, outcome, text: report.slice(heading.length) };
}
