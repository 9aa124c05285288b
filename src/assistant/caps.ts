import { RoundhouseError } from "../contracts/errors.ts";
import { loadSession } from "../sessions/session-record.ts";
import { standingOf, treeOf } from "./family.ts";
import type { AssistantParts } from "./parts.ts";

/**
 * Throws unless `parentId` may put one more session to work, or give `sessionId` more. Resolves with the errands that
 * it went by.
 */
export async function checkCaps(parts: AssistantParts, parentId: string, sessionId?: string): Promise<string[]> {
  const { store, config } = parts;
  const { assistant, caps } = config.current;
  const open = await store.errands.list();
  const working = new Set<string>();
  for (const errand of open) {
    if (errand.replyTo.kind !== "parent" || errand.sessionId === sessionId) continue;
    // Read first: a session is idle until its message is sent.
    const isSent = await store.turns.get(errand.sessionId, errand.messageId);
    const session = await store.sessions.get(errand.sessionId);
    if (session && (!isSent || session.status !== "idle")) working.add(errand.sessionId);
  }
  if (working.size >= assistant.maxWorking) {
    throw new RoundhouseError("conflict", `No more than ${assistant.maxWorking} sessions may work at once`, {
      remedy: "Wait for one, or stop one.",
    });
  }
  if (caps.sessionUsd !== undefined) await checkSpending(parts, parentId, caps.sessionUsd);
  return open.map(({ messageId }) => messageId);
}

/** Each new session has a cap of its own, which must be no way round the parent's. */
async function checkSpending({ store }: AssistantParts, parentId: string, capUsd: number): Promise<void> {
  const standing = await standingOf(store, await loadSession(store, parentId));
  const [root] = await treeOf(store, standing?.rootId ?? parentId);
  if ((root?.totalUsage.costUsd ?? 0) < capUsd) return;
  throw new RoundhouseError("spending_cap", `This conversation and its sessions have reached the cap of $${capUsd}`, {
    remedy: "The user can raise caps.sessionUsd, or start a new conversation.",
  });
}
