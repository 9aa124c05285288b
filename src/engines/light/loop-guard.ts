import { createHash } from "node:crypto";
import { RoundhouseError } from "../../contracts/errors.ts";

const WARN_AT = 2;
const STOP_AT = 4;
const MOST_STEPS = 200;
/** Calls that took this long were waiting for something, which is worth doing again. */
const WAITING_MS = 20_000;

/** Stops a model that goes round in circles, however long the circle is. */
export class LoopGuard {
  readonly #maxSteps: number;
  readonly #seen = new Set<string>();
  #steps = 0;
  #repeats = 0;

  constructor(maxSteps = MOST_STEPS) {
    this.#maxSteps = maxSteps;
  }

  /** Takes a step's calls and results. Returns a warning for the model, or throws to end the turn. */
  note(step: unknown, tookMs: number): string | undefined {
    const mark = createHash("sha256").update(JSON.stringify(step)).digest("base64");
    this.#repeats = this.#seen.has(mark) && tookMs < WAITING_MS ? this.#repeats + 1 : 0;
    this.#seen.add(mark);
    if (this.#repeats >= STOP_AT) {
      throw new RoundhouseError("engine", "The model kept repeating the same calls with the same results", {
        remedy: "Tell it what to do differently, or choose a stronger model.",
      });
    }
    if (++this.#steps >= this.#maxSteps) {
      throw new RoundhouseError("engine", `The turn was stopped after ${this.#maxSteps} steps`, {
        remedy: 'Send "continue" to let it go on.',
      });
    }
    return this.#repeats === WARN_AT
      ? "You have made these calls before, with the same results. Do something else, or give your answer."
      : undefined;
  }
}
