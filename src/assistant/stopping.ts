import { isOwedTo, standingOf } from "./family.ts";
import type { AssistantParts } from "./parts.ts";

/** Stops a session and all below it, with their queued messages and background work. None reports to its parent. */
export async function stopAll(parts: AssistantParts, sessionId: string): Promise<void> {
  const { sessions, store } = parts;
  for (const errand of await store.errands.list()) {
    const dropped = errand.sessionId === sessionId ? errand.replyTo.kind === "parent" : isOwedTo(sessionId, errand);
    if (dropped) await store.errands.close(errand.messageId, {});
  }
  if (await store.sessions.get(sessionId)) {
    const session = await sessions.get(sessionId);
    for (const { turnId } of await store.turns.list(sessionId, "open")) await session.withdraw(turnId);
    await session.interrupt();
    // With no turn left, a second one ends its background commands.
    await session.interrupt();
  }
  for (const child of await store.sessions.list({ parentId: sessionId })) await stopAll(parts, child.sessionId);
}

/** The present conversation, and any earlier one whose work goes on. */
export async function stopEveryConversation(parts: AssistantParts): Promise<void> {
  const { store } = parts;
  const roots = new Set([await store.roles.current()]);
  for (const { sessionId } of await store.errands.list()) {
    const session = await store.sessions.get(sessionId);
    roots.add(session && (await standingOf(store, session))?.rootId);
  }
  for (const rootId of roots) if (rootId) await stopAll(parts, rootId);
}
