import type { TurnRecord } from "../store/store.ts";
import type { SessionDeps } from "./deps.ts";
import { ABANDONED, settle } from "./dialogs/answers.ts";
import type { SessionRunners } from "./runner/session-runners.ts";
import { CUT_SHORT, TurnSummary } from "./runner/turn-summary.ts";

/** False if the turn is not queued any more. */
export async function withdrawMessage(deps: SessionDeps, sessionId: string, messageId: string): Promise<boolean> {
  const events = await deps.store.turns.withdraw(sessionId, messageId, [
    { type: "message_withdrawn", messageId },
    ...new TurnSummary().closingEvents(messageId, CUT_SHORT, new Set(), false),
  ]);
  deps.feed.publish(events);
  return events !== undefined;
}

/** Stops one turn, started or not, and resolves once it has ended. */
export async function stopTurn(deps: SessionDeps, runners: SessionRunners, turn: TurnRecord): Promise<void> {
  const { sessionId, turnId, seq, cause } = turn;
  if (cause === "message" && (await withdrawMessage(deps, sessionId, turnId))) return;
  if (!(await deps.store.turns.requestStop(sessionId, turnId))) return;
  runners.wake(sessionId);
  for await (const event of deps.feed.follow(sessionId, seq)) {
    if (event.type === "result" && event.turnId === turnId) return;
  }
}

/** Stops what the session is doing now: a turn, dialogs that outlived theirs, a queued message or background commands. */
export async function stopCurrentWork(deps: SessionDeps, runners: SessionRunners, sessionId: string): Promise<void> {
  const { store } = deps;
  const open = await store.turns.list(sessionId, "open");
  const running = open.find(({ state }) => state === "running");
  const pending = running ? [] : (await store.dialogs.unspent(sessionId)).filter(({ resolution }) => !resolution);
  for (const { dialog } of pending) await settle(deps, dialog.requestId, ABANDONED);
  const turn = running ?? open[0];
  if (pending.length > 0) runners.wake(sessionId);
  else if (turn) await stopTurn(deps, runners, turn);
  else await runners.find(sessionId)?.stopBackgroundWork();
}
