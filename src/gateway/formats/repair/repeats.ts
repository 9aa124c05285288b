const CHECK_EVERY = 256;
const TAIL_CHARS = 8192;
const PROBE_CHARS = 32;
const MAX_PERIOD = 1500;
const MAX_GUESSES = 8;
/** A longer piece was not written token by token, so there is nothing to gain by dropping its stream. */
const MAX_PIECE_CHARS = 16_384;

/**
 * Watches for text that repeats itself. From a few rounds on it holds the text back, and lets it out once the pattern
 * breaks, so that a table of equal rows arrives whole and an endless loop never reaches the history.
 */
export class RepeatWatch {
  #tail = "";
  #unchecked = 0;
  /** The next round of the pattern, from the character that is due. Empty while there is none. */
  #round = "";
  #runChars = 0;
  #held = "";

  /** The text that may go on. */
  push(piece: string): string {
    if (piece.length > MAX_PIECE_CHARS) return this.flush() + piece;
    if (this.#round !== "") {
      const period = this.#round.length;
      const due = this.#round + piece;
      if (due.startsWith(piece)) {
        this.#round = due.slice(-period);
        this.#runChars += piece.length;
        this.#held += piece;
        return "";
      }
      return this.flush() + piece;
    }
    this.#tail += piece;
    this.#unchecked += piece.length;
    if (this.#unchecked >= CHECK_EVERY) this.#check();
    return piece;
  }

  /** One round of the text, if that has been repeated so often, and for `chars` more. */
  pattern(rounds: number, chars: number): string | undefined {
    return this.#round !== "" && this.#runChars >= rounds * this.#round.length + chars ? this.#round : undefined;
  }

  flush(): string {
    const held = this.#held;
    this.#tail = this.#round = this.#held = "";
    return held;
  }

  #check(): void {
    const tail = this.#tail.slice(-TAIL_CHARS);
    const probeAt = tail.length - PROBE_CHARS;
    const probe = tail.slice(probeAt);
    const nearest = Math.max(0, probeAt - MAX_PERIOD);
    const recent = tail.slice(nearest);
    this.#tail = tail;
    this.#unchecked = 0;
    for (let guess = 0, at = probeAt - nearest; guess < MAX_GUESSES && at > 0; guess++) {
      at = recent.lastIndexOf(probe, at - 1);
      const period = probeAt - nearest - at;
      const run = 4 * period + CHECK_EVERY;
      if (at < 0 || !tail.endsWith(tail.slice(-run - period, -period)) || tail.length < run + period) continue;
      this.#round = tail.slice(-period);
      this.#runChars = run;
      return;
    }
  }
}

/** One round of what a finished text repeats at its end, as `RepeatWatch.pattern` would give it. */
export function loopAtEnd(text: string, rounds: number, chars: number): string | undefined {
  const watch = new RepeatWatch();
  const start = Math.max(0, text.length - rounds * MAX_PERIOD - chars - TAIL_CHARS);
  for (let at = start; at < text.length; at += CHECK_EVERY) watch.push(text.slice(at, at + CHECK_EVERY));
  return watch.pattern(rounds, chars);
}
