import { once } from "node:events";
import type { Dialog, DialogResolution } from "../../contracts/dialogs.ts";
import type { SessionStorage } from "../session-record.ts";
import { ABANDONED, type ResolvedAnswer, settle } from "./answers.ts";
import type { Responders } from "./responders.ts";

export type DialogWatchDeps = SessionStorage & { responders: Responders };

interface Watched {
  dialog: Dialog;
  over: AbortController;
  timer: NodeJS.Timeout | undefined;
  resolve(resolution: DialogResolution): void;
}

/** The owner's side of a session's pending dialogs: offers them, times them out and waits for their rows to change. */
export class DialogWatch {
  readonly #deps: DialogWatchDeps;
  readonly #onFailure: (error: unknown) => void;
  readonly #watched = new Map<string, Watched>();

  constructor(deps: DialogWatchDeps, onFailure: (error: unknown) => void) {
    this.#deps = deps;
    this.#onFailure = onFailure;
  }

  has(requestId: string): boolean {
    return this.#watched.has(requestId);
  }

  get pending(): Dialog[] {
    return [...this.#watched.values()].map(({ dialog }) => dialog);
  }

  /** Resolves once each that is pending now has been answered or let go. */
  async allOver(): Promise<void> {
    await Promise.all([...this.#watched.values()].map(({ over }) => once(over.signal, "abort")));
  }

  wait(dialog: Dialog): Promise<DialogResolution> {
    const { requestId, deadline } = dialog;
    const over = new AbortController();
    return new Promise((resolve) => {
      const timeOut = (): void => this.settle(dialog, { resolution: { outcome: "timed_out" } });
      const timer = deadline === null ? undefined : setTimeout(timeOut, deadline - Date.now());
      this.#watched.set(requestId, { dialog, over, resolve, timer });
      void this.#deps.responders.offer(dialog, over.signal).then((settlement) => {
        if (settlement && !over.signal.aborted) this.settle(dialog, settlement);
      });
      // It may have been answered between being stored and now.
      this.refresh().catch(this.#onFailure);
    });
  }

  settle(dialog: Dialog, settlement: ResolvedAnswer): void {
    settle(this.#deps, dialog, settlement)
      .then(() => this.refresh())
      .catch(this.#onFailure);
  }

  async refresh(): Promise<void> {
    for (const requestId of [...this.#watched.keys()]) {
      const resolution = (await this.#deps.reader.dialog(requestId))?.resolution;
      if (resolution) this.#finish(requestId, resolution);
    }
  }

  /** Lets the waiters go, as abandoned. The rows stay as they are. */
  detach(): void {
    for (const requestId of [...this.#watched.keys()]) this.#finish(requestId, ABANDONED.resolution);
  }

  #finish(requestId: string, resolution: DialogResolution): void {
    const watched = this.#watched.get(requestId);
    if (!watched) return;
    this.#watched.delete(requestId);
    clearTimeout(watched.timer);
    watched.over.abort();
    watched.resolve(resolution);
  }
}
