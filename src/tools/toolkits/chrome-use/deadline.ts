import type { FileAccess } from "../toolkit.ts";

const TICK_MS = 100;

/** A time limit that stands still while the user is being asked about a file. */
export class Deadline {
  #timer: NodeJS.Timeout | undefined;
  #questions = 0;

  /** Resolves when the time is up. */
  start(seconds: number): Promise<void> {
    let leftMs = seconds * 1000;
    return new Promise((resolve) => {
      this.#timer = setInterval(() => {
        if (this.#questions === 0) leftMs -= TICK_MS;
        if (leftMs <= 0) resolve();
      }, TICK_MS);
    });
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  pausedBy(files: FileAccess): FileAccess {
    return {
      forReading: (path) => this.#whileAsking(files.forReading(path)),
      forWriting: (path) => this.#whileAsking(files.forWriting(path)),
    };
  }

  #whileAsking(answer: Promise<string>): Promise<string> {
    this.#questions++;
    return answer.finally(() => this.#questions--);
  }
}
