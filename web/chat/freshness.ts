import type { CommandName, SessionEvent } from "../../src/client/index.ts";
import { onHostEvent } from "../api/host-stream.ts";
import { refresh } from "../api/queries.ts";
import { forget } from "../api/remembered.ts";
import { changeDraft } from "./composer/draft.ts";

const GATHER_MS = 60;

const STATUS: CommandName[] = ["agent:listSessions", "agent:getSession"];
const QUEUE: CommandName[] = [...STATUS, "agent:listQueued"];
const DIALOGS: CommandName[] = [...STATUS, "agent:listDialogs"];

/** The answers that each event puts out of date. */
const OUTDATES: Partial<Record<SessionEvent["type"], CommandName[]>> = {
  session_created: STATUS,
  session_updated: STATUS,
  session_deleted: ["agent:listSessions", "agent:listDialogs", "agent:search"],
  user_message: QUEUE,
  turn_started: QUEUE,
  result: [...QUEUE, "usage:totals", "quota:list", "agent:getOverview"],
  permission_request: DIALOGS,
  plan_request: DIALOGS,
  question_request: DIALOGS,
  dialog_renewed: DIALOGS,
  dialog_resolved: [...DIALOGS, "rules:list"],
  usage: ["usage:totals", "agent:getOverview"],
  tool_result: ["agent:getOverview"],
  compaction: ["agent:getOverview"],
  rewound: ["agent:getOverview", "agent:search"],
  files_restored: ["agent:getFileEvents"],
  quota: ["quota:list"],
};

function forgetWhatEnded(event: SessionEvent): void {
  if (event.type === "dialog_resolved") forget(`${event.sessionId}.${event.requestId}`);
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
    for (const name of OUTDATES[event.type] ?? []) outdated.add(name);
    if (!busy) void catchUp();
  });
}
