import { randomUUID } from "node:crypto";
import { RoundhouseError } from "../contracts/errors.ts";
import type { EngineName, PermissionMode } from "../contracts/sessions.ts";
import { titleFrom } from "../sessions/messages.ts";
import type { Session } from "../sessions/session.ts";
import { loadSession } from "../sessions/session-record.ts";
import type { Errand } from "../store/assistant/assistant-store.ts";
import { Lanes } from "../store/lanes.ts";
import { checkCaps } from "./caps.ts";
import { engineFor } from "./conversation.ts";
import { type Errands, isRefusal } from "./errands.ts";
import { isOwedTo } from "./family.ts";
import { type Outcome, reportOf } from "./outcome.ts";
import type { AssistantParts } from "./parts.ts";
import { pause } from "./repeat.ts";
import { stopAll } from "./stopping.ts";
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
const HEADING_BYTES = 80;

/** A session's dealings with the sessions that it has started. The sessions layer holds their permissions to its own. */
export class Delegation {
  /** One at a time, so that a start past the cap is refused before it has made anything. */
  readonly #starts = new Lanes();

  constructor(
    private readonly parts: AssistantParts,
    private readonly errands: Errands,
  ) {}

  start(parentId: string, assignment: Assignment): Promise<{ sessionId: string; worktree?: Worktree }> {
    const { sessions, store } = this.parts;
    const { prompt, cwd, model, mode } = assignment;
    return this.#starts.run("", async () => {
      await checkCaps(this.parts, parentId);
      const parent = await loadSession(store, parentId);
      const engine = assignment.engine ?? (await engineFor(this.parts, model));
      const worktree = assignment.worktree ? await addWorktree(this.parts, cwd, parent.cwd) : undefined;
      let child: Session | undefined;
      try {
        child = await sessions.create({
          parentId,
          cwd: worktree?.cwd ?? cwd,
          model,
          engine,
          permissionMode: mode ?? parent.permissionMode,
          title: titleFrom(prompt),
        });
        await this.#hand(parentId, child.id, prompt);
        return { sessionId: child.id, worktree };
      } catch (error) {
        // After any other failure the message may be stored, and will yet be sent.
        if (!isRefusal(error)) throw error;
        await child?.delete();
        await worktree?.remove();
        throw error;
      }
    });
  }

  async send(parentId: string, sessionId: string, text: string): Promise<void> {
    await this.#mustBeChild(parentId, sessionId);
    await this.#hand(parentId, sessionId, text);
  }

  /** What the named children say, or all that owe a result. One that takes longer than `ms` reports later. */
  async wait(
    parentId: string,
    sessionIds: string[] | undefined,
    { ms, maxBytes, signal }: { ms: number; maxBytes: number; signal: AbortSignal },
  ): Promise<string[]> {
    const { sessions, store } = this.parts;
    for (const sessionId of sessionIds ?? []) await this.#mustBeChild(parentId, sessionId);
    const owed = (await store.errands.list()).filter(
      (errand) => isOwedTo(parentId, errand) && (sessionIds?.includes(errand.sessionId) ?? true),
    );
    const outcomes = await (await sessions.get(parentId)).whileWaiting(this.#outcomes(owed, Date.now() + ms, signal));
    signal.throwIfAborted();
    const earlier = (sessionIds ?? []).filter((sessionId) => !owed.some((errand) => errand.sessionId === sessionId));
    const share = maxBytes / (owed.length + earlier.length) - HEADING_BYTES;
    const reports: string[] = [];
    for (const errand of owed) {
      const outcome = outcomes.get(errand);
      if (outcome) await store.errands.close(errand.messageId, {});
      reports.push(
        outcome ? reportOf(errand.sessionId, outcome, share) : `Session ${errand.sessionId} is still working.`,
      );
    }
    for (const sessionId of earlier) {
      const [last] = await store.events.read(sessionId, { types: ["result"], limit: 1, from: "newest" });
      if (last?.type === "result") reports.push(reportOf(sessionId, last, share));
    }
    return reports;
  }

  async stop(parentId: string, sessionId: string): Promise<void> {
    await this.#mustBeChild(parentId, sessionId);
    await stopAll(this.parts, sessionId);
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

  /** The caps are checked again whenever another process has handed out work in between. */
  async #hand(parentId: string, sessionId: string, text: string): Promise<void> {
    const replyTo = { kind: "parent", sessionId: parentId } as const;
    const errand = { messageId: randomUUID(), sessionId, text, replyTo };
    if (await this.errands.run(errand, await checkCaps(this.parts, parentId, sessionId))) return;
    return this.#hand(parentId, sessionId, text);
  }

  async #mustBeChild(parentId: string, sessionId: string): Promise<void> {
    if ((await this.parts.store.sessions.get(sessionId))?.parentId === parentId) return;
    throw new RoundhouseError("not_found", `You have started no session ${sessionId}`, { remedy: "List yours." });
  }
}
