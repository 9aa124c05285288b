import type { CommandName, SessionEvent } from "../../src/client/index.ts";
import { outdatedBy } from "../../src/contracts/event-types.ts";
import { onHostEvent } from "../api/host-stream.ts";
import { refresh } from "../api/queries.ts";
import { forget } from "../api/remembered.ts";
import { clearUpAfter } from "../dialogs/unsent.ts";
import { changeDraft } from "./composer/draft.ts";

const GATHER_MS = 60;

function forgetWhatEnded(event: SessionEvent): void {
  if (event.type === "dialog_resolved") clearUpAfter(event);
  if (event.type !== "session_deleted") return;
  changeDraft(event.sessionId, { text: "", attachments: [] });
  forget(event.sessionId);
}

/** One round of fetching at a time, so that a burst of events cannot keep every answer from arriving. */
export function keepSessionsFresh(): void {
  const outdated = new Set<CommandName>();
  let busy = false;
  async function catchUp(): Promise<void> {
    busy = true;
    while (outdated.size > 0) {
      await new Promise((resolve) => setTimeout(resolve, GATHER_MS));
      const names = [...outdated];
      outdated.clear();
      await refresh(...names);
    }
    busy = false;
  }
  onHostEvent((event) => {
    forgetWhatEnded(event);
    for (const name of outdatedBy(event)) outdated.add(name);
    if (!busy) void catchUp();
  });
}
