import { randomUUID } from "node:crypto";
import { RoundhouseError } from "../contracts/errors.ts";
import type { EngineName, PermissionMode } from "../contracts/sessions.ts";
import { titleFrom } from "../sessions/messages.ts";
import { loadSession } from "../sessions/session-record.ts";
import type { Errand } from "../store/assistant/assistant-store.ts";
import { Lanes } from "../store/lanes.ts";
import { engineFor } from "./conversation.ts";
import type { Errands } from "./errands.ts";
import { standingOf, treeOf } from "./family.ts";
import { type Outcome, reportOf } from "./outcome.ts";
import type { AssistantParts } from "./parts.ts";
import { pause } from "./repeat.ts";
import { addWorktree, type Worktree } from "./worktree.ts";

export interface Assignment {
  prompt: string;
  cwd: string;
  model: string;
  engine?: EngineName;
  mode?: PermissionMode;
  worktree?: boolean;
}

const LOOK_EVERY_MS = 250;

/** A session's dealings with the sessions that it has started. The sessions layer holds their permissions to its own. */
export class Delegation {
  /** So that calls made side by side cannot pass the cap together. */
  readonly #admissions = new Lanes();

  constructor(
    private readonly parts: AssistantParts,
    private readonly errands: Errands,
  ) {}

  start(parentId: string, assignment: Assignment): Promise<{ sessionId: string; worktree?: Worktree }> {
    const { sessions, store } = this.parts;
    const { prompt, cwd, model, mode } = assignment;
    return this.#admit(parentId, undefined, async () => {
      const parent = await loadSession(store, parentId);
      const engine = assignment.engine ?? (await engineFor(this.parts, model));
      const worktree = assignment.worktree ? await addWorktree(this.parts, cwd, parent.cwd) : undefined;
      const child = await sessions.create({
        parentId,
        cwd: worktree?.cwd ?? cwd,
        model,
        engine,
        permissionMode: mode ?? parent.permissionMode,
        title: titleFrom(prompt),
      });
      await this.#hand(parentId, child.id, prompt);
      return { sessionId: child.id, worktree };
    });
  }

  async send(parentId: string, sessionId: string, text: string): Promise<void> {
    await this.#mustBeChild(parentId, sessionId);
    await this.#admit(parentId, sessionId, () => this.#hand(parentId, sessionId, text));
  }

  /** What the named children say, or all that owe a result. One that takes longer than `ms` reports later. */
  async wait(parentId: string, sessionIds: string[] | undefined, ms: number, signal: AbortSignal): Promise<string[]> {
    const { sessions, store } = this.parts;
    for (const sessionId of sessionIds ?? []) await this.#mustBeChild(parentId, sessionId);
    const owed = (await store.errands.list()).filter(
      (errand) => isOwedTo(parentId, errand) && (sessionIds?.includes(errand.sessionId) ?? true),
    );
    const outcomes = await (await sessions.get(parentId)).whileWaiting(this.#outcomes(owed, Date.now() + ms, signal));
    signal.throwIfAborted();
    const reports: string[] = [];
    for (const errand of owed) {
      const outcome = outcomes.get(errand);
      if (outcome) await store.errands.close(errand.messageId, {});
      reports.push(outcome ? reportOf(errand.sessionId, outcome) : `Session ${errand.sessionId} is still working.`);
    }
    for (const sessionId of sessionIds ?? []) {
      if (owed.some((errand) => errand.sessionId === sessionId)) continue;
      const [last] = await store.events.read(sessionId, { types: ["result"], limit: 1, from: "newest" });
      if (last?.type === "result") reports.push(reportOf(sessionId, last));
    }
    return reports;
  }

  async stop(parentId: string, sessionId: string): Promise<void> {
    await this.#mustBeChild(parentId, sessionId);
    await this.stopAll(sessionId);
  }

  /** Stops a session and all below it, with their queued messages. None of them reports to its parent. */
  async stopAll(sessionId: string): Promise<void> {
    const { sessions, store } = this.parts;
    const session = await sessions.get(sessionId);
    for (const errand of await store.errands.list()) {
      const dropped = errand.sessionId === sessionId ? errand.replyTo.kind === "parent" : isOwedTo(sessionId, errand);
      if (dropped) await store.errands.close(errand.messageId, {});
    }
    for (const { turnId } of await store.turns.list(sessionId, "open")) await session.withdraw(turnId);
    await session.interrupt();
    for (const child of await store.sessions.list({ parentId: sessionId })) await this.stopAll(child.sessionId);
  }

  async #outcomes(owed: Errand[], deadline: number, signal: AbortSignal): Promise<Map<Errand, Outcome>> {
    const outcomes = new Map<Errand, Outcome>();
    while (!signal.aborted) {
      for (const errand of owed) {
        const outcome = outcomes.get(errand) ?? (await this.errands.outcome(errand));
        if (outcome) outcomes.set(errand, outcome);
      }
      if (outcomes.size === owed.length || Date.now() >= deadline) break;
      await pause(LOOK_EVERY_MS, signal);
    }
    return outcomes;
  }

  #hand(parentId: string, sessionId: string, text: string): Promise<void> {
    const replyTo = { kind: "parent", sessionId: parentId } as const;
    return this.errands.run({ messageId: randomUUID(), sessionId, text, replyTo });
  }

  async #mustBeChild(parentId: string, sessionId: string): Promise<void> {
    if ((await this.parts.store.sessions.get(sessionId))?.parentId === parentId) return;
    throw new RoundhouseError("not_found", `You have started no session ${sessionId}`, { remedy: "List yours." });
  }

  /** Runs `job` if the caps allow one more session to be at work. */
  #admit<T>(parentId: string, sessionId: string | undefined, job: () => Promise<T>): Promise<T> {
    const { store, config } = this.parts;
    return this.#admissions.run("", async () => {
      const { assistant, caps } = config.current;
      const working = new Set<string>();
      for (const errand of await store.errands.list()) {
        const counts = errand.replyTo.kind === "parent" && errand.sessionId !== sessionId;
        if (counts && (await store.sessions.get(errand.sessionId))?.status !== "idle") working.add(errand.sessionId);
      }
      if (working.size >= assistant.maxWorking) {
        throw new RoundhouseError("conflict", `No more than ${assistant.maxWorking} sessions may work at once`, {
          remedy: "Wait for one, or stop one.",
        });
      }
      if (caps.sessionUsd !== undefined) await this.#checkSpending(parentId, caps.sessionUsd);
      return job();
    });
  }

  /** Each new session has a cap of its own, which must be no way round the parent's. */
  async #checkSpending(parentId: string, capUsd: number): Promise<void> {
    const { store } = this.parts;
    const standing = await standingOf(store, await loadSession(store, parentId));
    const [root] = await treeOf(store, standing?.rootId ?? parentId);
    if ((root?.totalUsage.costUsd ?? 0) < capUsd) return;
    throw new RoundhouseError("spending_cap", `This conversation and its sessions have reached the cap of $${capUsd}`, {
      remedy: "The user can raise caps.sessionUsd, or start a new conversation.",
    });
  }
}

export function isOwedTo(parentId: string, { replyTo }: Errand): boolean {
  return replyTo.kind === "parent" && replyTo.sessionId === parentId;
}
