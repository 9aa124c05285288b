import { RoundhouseError } from "../contracts/errors.ts";
import { loadSession } from "../sessions/session-record.ts";
import type { AssistantDeps } from "./deps.ts";
import { positionOf, treeOf } from "./session-tree.ts";

/**
 * Throws unless `parentId` may put one more session to work, or give `sessionId` more. Resolves with the jobs that
 * it went by.
 */
export async function checkCaps(deps: AssistantDeps, parentId: string, sessionId?: string): Promise<string[]> {
  const { store, config } = deps;
  const { assistant, caps } = config.current;
  const open = await store.jobs.list();
  const working = new Set<string>();
  for (const job of open) {
    if (job.replyTo.kind !== "parent" || job.sessionId === sessionId) continue;
    // Read first: a session is idle until its message is sent.
    const isSent = await store.turns.get(job.sessionId, job.messageId);
    const session = await store.sessions.get(job.sessionId);
    if (session && (!isSent || session.status !== "idle")) working.add(job.sessionId);
  }
  if (working.size >= assistant.maxWorking) {
    throw new RoundhouseError("conflict", `No more than ${assistant.maxWorking} sessions may work at once`, {
      remedy: "Wait for one, or stop one.",
    });
  }
  if (caps.sessionUsd !== undefined) await checkSpending(deps, parentId, caps.sessionUsd);
  return open.map(({ messageId }) => messageId);
}

/** Each new session has a cap of its own, which must be no way round the parent's. */
async function checkSpending({ store }: AssistantDeps, parentId: string, capUsd: number): Promise<void> {
  const position = await positionOf(store, await loadSession(store, parentId));
  const [root] = await treeOf(store, position?.rootId ?? parentId);
  if ((root?.totalUsage.costUsd ?? 0) < capUsd) return;
  throw new RoundhouseError("spending_cap", `This conversation and its sessions have reached the cap of $${capUsd}`, {
    remedy: "The user can raise caps.sessionUsd, or start a new conversation.",
  });
}
