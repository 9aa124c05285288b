import type { TurnRecord } from "../store/store.ts";
import { ABANDONED, settle } from "./dialogs/answers.ts";
import type { Drivers } from "./driving/drivers.ts";
import { CUT_SHORT, TurnSummary } from "./driving/turn-summary.ts";
import type { SessionParts } from "./parts.ts";

/** False if the turn is not queued any more. */
export async function withdrawMessage(parts: SessionParts, sessionId: string, messageId: string): Promise<boolean> {
  const events = await parts.store.turns.withdraw(sessionId, messageId, [
    { type: "message_withdrawn", messageId },
    ...new TurnSummary().closingEvents(messageId, CUT_SHORT, new Set(), false),
  ]);
  parts.feed.publish(events);
  return events !== undefined;
}

/** Stops one turn, started or not, and resolves once it has ended. */
export async function stopTurn(parts: SessionParts, drivers: Drivers, turn: TurnRecord): Promise<void> {
  const { sessionId, turnId, seq, cause } = turn;
  if (cause === "message" && (await withdrawMessage(parts, sessionId, turnId))) return;
  if (!(await parts.store.turns.requestStop(sessionId, turnId))) return;
  drivers.wake(sessionId);
  for await (const event of parts.feed.follow(sessionId, seq)) {
    if (event.type === "result" && event.turnId === turnId) return;
  }
}

/** Stops what the session is doing now: a turn, dialogs that outlived theirs, a queued message or background commands. */
export async function stopCurrentWork(parts: SessionParts, drivers: Drivers, sessionId: string): Promise<void> {
  const { store } = parts;
  const open = await store.turns.list(sessionId, "open");
  const running = open.find(({ state }) => state === "running");
  const pending = running ? [] : (await store.dialogs.unspent(sessionId)).filter(({ resolution }) => !resolution);
  for (const { dialog } of pending) await settle(parts, dialog.requestId, ABANDONED);
  const turn = running ?? open[0];
  if (pending.length > 0) drivers.wake(sessionId);
  else if (turn) await stopTurn(parts, drivers, turn);
  else await drivers.find(sessionId)?.stopBackgroundWork();
}
