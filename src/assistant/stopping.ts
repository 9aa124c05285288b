import type { Sessions } from "../sessions/sessions.ts";
import { activeConversations, isOwedTo, type TreeDeps } from "./session-tree.ts";

export type StopDeps = TreeDeps & { sessions: Sessions };

/** Stops a session and all below it, with their queued messages and background work. None reports to its parent. */
export async function stopAll(deps: StopDeps, sessionId: string): Promise<void> {
  const { sessions, store, reader } = deps;
  for (const job of await store.jobs.list()) {
    const dropped = job.sessionId === sessionId ? job.replyTo.kind === "parent" : isOwedTo(sessionId, job);
    if (dropped) await store.jobs.close(job.messageId, {});
  }
  if (await reader.find(sessionId)) {
    const session = await sessions.get(sessionId);
    for (const { turnId } of await reader.openTurns(sessionId)) await session.withdraw(turnId);
    await session.interrupt();
    // With no turn left, a second one ends its background commands.
    await session.interrupt();
  }
  for (const child of await reader.list({ parentId: sessionId })) await stopAll(deps, child.sessionId);
}

/** The present conversation, and any earlier one whose work goes on. */
export async function stopEveryConversation(deps: StopDeps): Promise<void> {
  for (const rootId of await activeConversations(deps)) await stopAll(deps, rootId);
}
