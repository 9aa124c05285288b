import { AsyncLocalStorage } from "node:async_hooks";

/** Runs `work` in the async context of whoever asked for it. */
export type AsCaller = <T>(work: () => T) => T;

interface Caller {
  run: AsCaller;
  /** Its work is not stored yet, so no runner knows of it. */
  pending: boolean;
}

const OPENER = "";

/**
 * Remembers who sent each message. An agent outlives the call that started it, so its callbacks and tools would
 * otherwise see the `AsyncLocalStorage` of an earlier caller.
 */
export class Callers {
  readonly #host: AsCaller = AsyncLocalStorage.snapshot();
  readonly #sessions = new Map<string, Map<string, Caller>>();

  /** Notes the present caller while `submit` hands its work to a runner. Without a message, it opens the session. */
  async note(sessionId: string, messageId: string | undefined, submit: () => Promise<void>): Promise<void> {
    const callers = this.#sessions.get(sessionId) ?? new Map<string, Caller>();
    if (messageId !== undefined && callers.has(messageId)) return submit();
    const caller = { run: AsyncLocalStorage.snapshot(), pending: true };
    this.#sessions.set(sessionId, callers.set(messageId ?? OPENER, caller));
    try {
      await submit();
      caller.pending = false;
    } catch (error) {
      callers.delete(messageId ?? OPENER);
      if (callers.size === 0) this.#sessions.delete(sessionId);
      throw error;
    }
  }

  /** The message's sender. For one from another process, whoever opened the session here, or else made the host. */
  take(sessionId: string, messageId?: string): AsCaller {
    const callers = this.#sessions.get(sessionId);
    const caller = callers?.get(messageId ?? OPENER) ?? callers?.get(OPENER);
    if (messageId !== undefined) callers?.delete(messageId);
    return caller?.run ?? this.#host;
  }

  /** For a session that has no work left here. */
  forget(sessionId: string): void {
    const callers = this.#sessions.get(sessionId);
    for (const [key, { pending }] of callers ?? []) if (!pending) callers?.delete(key);
    if (callers?.size === 0) this.#sessions.delete(sessionId);
  }
}
