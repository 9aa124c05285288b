import type { ConfigSource } from "../config/config-source.ts";
import { RoundhouseError } from "../contracts/errors.ts";
import { formatUsd } from "../contracts/money.ts";
import type { LedgerTable } from "../store/store.ts";
import { positionOf, type TreeDeps, treeOf } from "./session-tree.ts";

export type CapDeps = TreeDeps & { config: ConfigSource; ledger: LedgerTable };

/**
 * Throws unless `parentId` may put one more session to work, or give `sessionId` more. Resolves with the jobs that
 * it went by.
 */
export async function checkCaps(deps: CapDeps, parentId: string, sessionId?: string): Promise<string[]> {
  const { store, reader, config } = deps;
  const { assistant, caps } = config.current;
  const open = await store.jobs.list();
  const working = new Set<string>();
  for (const job of open) {
    if (job.replyTo.kind !== "parent" || job.sessionId === sessionId) continue;
    // Read first: a session is idle until its message is sent.
    const isSent = await reader.turn(job.sessionId, job.messageId);
    const session = await reader.find(job.sessionId);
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
async function checkSpending(deps: CapDeps, parentId: string, capUsd: number): Promise<void> {
  const position = await positionOf(deps, await deps.reader.get(parentId));
  const [root] = await treeOf(deps, position?.rootId ?? parentId);
  if ((root?.totalUsage.costUsd ?? 0) < capUsd) return;
  throw new RoundhouseError(
    "spending_cap",
    `This conversation and its sessions have reached the cap of ${formatUsd(capUsd)}`,
    {
      remedy: "The user can raise caps.sessionUsd, or start a new conversation.",
    },
  );
}
