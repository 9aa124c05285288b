import { keepPreviousData } from "@tanstack/react-query";
import type { CommandName, SessionEvent, SessionInfo } from "../../src/client/index.ts";
import { onHostEvent } from "../api/host-stream.ts";
import { refresh, useCommand } from "../api/queries.ts";
import { forgetDraft } from "./composer/draft.ts";

export const SESSIONS_PER_PAGE = 200;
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
  result: [...QUEUE, "usage:totals", "quota:list"],
  permission_request: DIALOGS,
  plan_request: DIALOGS,
  question_request: DIALOGS,
  dialog_renewed: DIALOGS,
  dialog_resolved: DIALOGS,
  usage: ["usage:totals"],
  quota: ["quota:list"],
};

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
    if (event.type === "session_deleted") forgetDraft(event.sessionId);
    for (const name of OUTDATES[event.type] ?? []) outdated.add(name);
    if (!busy) void catchUp();
  });
}

export function useSessions(archived = false, limit = SESSIONS_PER_PAGE) {
  return useCommand("agent:listSessions", { archived, limit }, { placeholderData: keepPreviousData });
}

export function useSession(sessionId: string) {
  return useCommand("agent:getSession", { sessionId });
}

export function titleOf(session: Pick<SessionInfo, "title"> | undefined): string {
  return session?.title ?? "Untitled session";
}

export function sessionPath(sessionId: string): string {
  return `/sessions/${encodeURIComponent(sessionId)}`;
}

/** A path inside the project, from its folder on. */
export function shortPath(path: string, cwd: string): string {
  return path.startsWith(cwd) && /[\\/]/.test(path.charAt(cwd.length)) ? path.slice(cwd.length + 1) : path;
}
