export interface SlotHolder {
  /** `waiting`: on a person or another session. */
  activity(): "busy" | "idle" | "waiting";
  evict(): void;
}

/** Caps the live subprocesses. An idle one makes room; a waiting one is not counted; the rest queue. */
export class ProcessLimiter {
  readonly #limit: () => number;
  /** The least recently used first. */
  readonly #holders = new Set<SlotHolder>();
  readonly #queue = new Map<SlotHolder, () => void>();

  constructor(limit: () => number) {
    this.#limit = limit;
  }

  /** Also resolves when the holder leaves the queue. */
  admit(holder: SlotHolder): Promise<void> {
    if (this.#holders.delete(holder)) {
      this.#holders.add(holder);
      return Promise.resolve();
    }
    return new Promise((resolve) => {
      this.#queue.set(holder, resolve);
      this.review();
    });
  }

  usage(): { subprocesses: number; queued: number } {
    return { subprocesses: this.#holders.size, queued: this.#queue.size };
  }

  leave(holder: SlotHolder): void {
    this.#queue.get(holder)?.();
    this.#queue.delete(holder);
    this.#holders.delete(holder);
    this.review();
  }

  /** Call when a holder's activity has changed. */
  review(): void {
    const limit = this.#limit();
    if (this.#queue.size === 0 && this.#holders.size <= limit) return;
    let counted = [...this.#holders].filter((holder) => holder.activity() !== "waiting").length;
    for (const holder of this.#holders) {
      if (counted + this.#queue.size <= limit) break;
      if (holder.activity() !== "idle") continue;
      this.#holders.delete(holder);
      counted--;
      holder.evict();
    }
    for (const [holder, enter] of this.#queue) {
      if (counted++ >= limit) break;
      this.#queue.delete(holder);
      this.#holders.add(holder);
      enter();
    }
  }
}
