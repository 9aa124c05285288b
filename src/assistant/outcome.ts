import { inChat } from "../contracts/app-wording.ts";
import type { EventOf } from "../contracts/events.ts";
import { writeReport } from "../contracts/reports.ts";
import { clip } from "../engines/clip.ts";
import { readEvents } from "../sessions/log/read-events.ts";
import type { SessionReader } from "../store/session-reader.ts";
import type { TurnRecord } from "../store/store.ts";

export type Outcome = Pick<EventOf<"result">, "outcome" | "text">;

/**
 * How a message's work ended, or undefined while it goes on. A turn that a restart cut short at a dialog has not
 * ended: the turn that takes up the answer speaks for it.
 */
export async function outcomeOf(
  reader: SessionReader,
  { sessionId, turnId, seq, state }: TurnRecord,
): Promise<Outcome | undefined> {
  if (state !== "done") return undefined;
  // Read before the events, since a dialog is spent only after the turn that takes it up has started.
  const dialogsLeft = (await reader.unspentDialogs(sessionId)).length > 0;
  let awaited = turnId;
  let cutShort: Outcome | undefined;
  for await (const event of readEvents(reader, sessionId, { after: seq, types: ["turn_started", "result"] })) {
    if (event.type === "result" && event.turnId === awaited) {
      if (event.outcome !== "interrupted") return forPeople(event);
      cutShort = event;
    } else if (event.type === "turn_started" && cutShort) {
      if (event.cause !== "dialog") return cutShort;
      awaited = event.turnId;
      cutShort = undefined;
    }
  }
  return dialogsLeft ? undefined : cutShort;
}

const REPORT_BYTES = 12_000;

/** For the session that handed out the work. A long one keeps its end, where the conclusion is. */
export function reportOf(sessionId: string, { outcome, text }: Outcome, maxBytes = REPORT_BYTES): string {
  return writeReport({ sessionId, outcome, text: clip(text, Math.min(maxBytes, REPORT_BYTES)) });
}

/** A failure's text is worded for a terminal, which the person who reads it, or has it passed on, is not at. */
function forPeople({ outcome, text, error }: EventOf<"result">): Outcome {
  return { outcome, text: error ? inChat(error) : text };
}
