import type { AssistantDeps } from "./deps.ts";
import { isOwedTo, positionOf } from "./session-tree.ts";

/** Stops a session and all below it, with their queued messages and background work. None reports to its parent. */
export async function stopAll(deps: AssistantDeps, sessionId: string): Promise<void> {
  const { sessions, store } = deps;
  for (const job of await store.jobs.list()) {
    const dropped = job.sessionId === sessionId ? job.replyTo.kind === "parent" : isOwedTo(sessionId, job);
    if (dropped) await store.jobs.close(job.messageId, {});
  }
  if (await store.sessions.get(sessionId)) {
    const session = await sessions.get(sessionId);
    for (const { turnId } of await store.turns.list(sessionId, "open")) await session.withdraw(turnId);
    await session.interrupt();
    // With no turn left, a second one ends its background commands.
    await session.interrupt();
  }
  for (const child of await store.sessions.list({ parentId: sessionId })) await stopAll(deps, child.sessionId);
}

/** The present conversation, and any earlier one whose work goes on. */
export async function stopEveryConversation(deps: AssistantDeps): Promise<void> {
  const { store } = deps;
  const roots = new Set([await store.roles.current()]);
  for (const { sessionId } of await store.jobs.list()) {
    const session = await store.sessions.get(sessionId);
    roots.add(session && (await positionOf(store, session))?.rootId);
  }
  for (const rootId of roots) if (rootId) await stopAll(deps, rootId);
}
