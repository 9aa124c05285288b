import { notice } from "../contracts/notices.ts";
import type { SessionReader } from "../store/session-reader.ts";
import { readAllEvents } from "./log/read-events.ts";
import type { Leases } from "./runner/leases.ts";
import type { SessionStorage } from "./session-record.ts";

type Deps = SessionStorage & { leases: Leases };

const STOP = notice("background_stopped", "The work in the background is being stopped.", { level: "info" });

/** Describes the commands and subagents that an idle session still runs, in whichever process. */
export async function backgroundWorkOf({ store, reader, leases }: Deps, sessionId: string): Promise<string[]> {
  // They die with their owner, who may have had no time to record that.
  if (leases.isFree(await store.leases.holder(sessionId))) return [];
  if ((await reader.find(sessionId))?.status !== "idle") return [];
  const open = new Map<string, string>();
  for (const event of await readAllEvents(store.events, sessionId, { types: ["task_started", "task_finished"] })) {
    if (event.type === "task_started") open.set(event.taskId, event.description);
    if (event.type === "task_finished") open.delete(event.taskId);
  }
  return [...open.values()];
}

/** For work that another process runs. The request is an event, which that process hears of. */
export async function requestBackgroundStop(deps: Deps, sessionId: string): Promise<void> {
  if ((await backgroundWorkOf(deps, sessionId)).length === 0) return;
  deps.feed.publish(await deps.store.sessions.update(sessionId, {}, [STOP]));
}

/** Whether that has been requested since the last turn began. */
export async function isBackgroundStopRequested(reader: SessionReader, sessionId: string): Promise<boolean> {
  const [last] = await reader.read(sessionId, { types: ["notice", "turn_started"], limit: 1, from: "newest" });
  return last?.type === "notice" && last.code === STOP.code;
}
