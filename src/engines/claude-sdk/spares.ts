import { AsyncLocalStorage } from "node:async_hooks";
import type { EngineServices } from "../services.ts";
import type { Spare } from "./spare.ts";

/** Lets the session that has just started have the CPU, and a program that runs one turn exit first. */
const REFILL_AFTER_MS = 400;

/** Keeps at most one subprocess ready for the next new session, set up as the latest session's was. */
export class Spares {
  readonly #services: Pick<EngineServices, "config" | "keepWarm">;
  /** A spare is no caller's, and must keep nothing of the one before. */
  readonly #asHost = AsyncLocalStorage.snapshot();
  #wanted: boolean | undefined;
  #start: (() => Spare) | undefined;
  #spare: Spare | undefined;
  /** Starts the spare, or closes the one that there is. */
  #timer: NodeJS.Timeout | undefined;
  #discarding: Promise<unknown> = Promise.resolve();

  constructor(services: Pick<EngineServices, "config" | "keepWarm">) {
    this.#services = services;
    this.#wanted = services.keepWarm;
  }

  /** The caller must claim or discard it. */
  take(): Spare | undefined {
    const spare = this.#spare;
    if (spare) this.#setTimer(undefined);
    this.#spare = undefined;
    return spare;
  }

  /** Says how the next one is to be started. */
  expect(start: () => Spare): void {
    this.#start = start;
    this.#refill();
  }

  noteTurnEnd(): void {
    this.#wanted ??= true;
    this.#refill();
  }

  discard(spare: Spare | undefined): void {
    this.#discarding = Promise.all([this.#discarding, spare?.discard()]).then(() => {});
  }

  async close(): Promise<void> {
    this.#wanted = false;
    this.#setTimer(undefined);
    this.discard(this.take());
    await this.#discarding;
  }

  #refill(): void {
    if (!this.#wanted || !this.#start || this.#timer) return;
    const park = (): void => {
      this.#spare = this.#start?.();
      const idleMs = this.#services.config.current.sessions.idleTimeout * 1000;
      this.#setTimer(setTimeout(() => this.discard(this.take()), idleMs));
    };
    this.#setTimer(this.#asHost(() => setTimeout(park, REFILL_AFTER_MS)));
  }

  #setTimer(timer: NodeJS.Timeout | undefined): void {
    clearTimeout(this.#timer);
    this.#timer = timer?.unref();
  }
}
