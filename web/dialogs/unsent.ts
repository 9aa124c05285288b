import type { EventOf } from "../../src/client/index.ts";
import { forget, recall } from "../api/remembered.ts";
import { draftNamed, restoreDraft } from "../chat/composer/draft.ts";
import type { DraftAnswer } from "./stepper.tsx";

/** Forgets what was entered in a dialog that has ended. If nobody answered it, the typed words go to the composer. */
export function clearUpAfter({ sessionId, requestId, outcome }: EventOf<"dialog_resolved">): void {
  const name = `${sessionId}.${requestId}`;
  if (outcome === "timed_out" || outcome === "abandoned") {
    const others = recall<DraftAnswer[]>(`${name}.replies`)?.map(({ other }) => other) ?? [];
    const text = [...others, recall<string>(`${name}.reason`)].filter((each) => each?.trim()).join("\n");
    // Every open tab gets here.
    if (!draftNamed(sessionId).text.includes(text)) restoreDraft(sessionId, { text, attachments: [] });
  }
  forget(name);
}
