import { openSync } from "node:fs";
import { createInterface } from "node:readline/promises";
import { setTimeout as delay } from "node:timers/promises";
import { ReadStream } from "node:tty";

const CTRL_C = "\x03";
/** Long enough to read what the terminal has buffered. */
const DISCARD_MS = 100;

/** The person at the terminal. It is read only during a prompt, so that job control and pagers work as ever. */
export class Keyboard {
  readonly #input: ReadStream;
  readonly #onInterrupt: () => void;
  private constructor(input: ReadStream, onInterrupt: () => void) {
    this.#input = input;
    this.#onInterrupt = onInterrupt;
  }

  /** Undefined where nobody would see a prompt. When stdin is a pipe, the keys come from the terminal itself. */
  static open(onInterrupt: () => void): Keyboard | undefined {
    if (!process.stderr.isTTY) return undefined;
    if (process.stdin.isTTY) return new Keyboard(process.stdin, onInterrupt);
    try {
      const device = process.platform === "win32" ? "\\\\.\\CONIN$" : "/dev/tty";
      return new Keyboard(new ReadStream(openSync(device, "r+")), onInterrupt);
    } catch {
      return undefined;
    }
  }

  /** The terminal's own stream goes on reading while it is paused, and would keep the process alive. */
  close(): void {
    if (this.#input !== process.stdin) this.#input.destroy();
  }

  /** Keys pressed before a prompt was shown must not answer it. */
  async discardTypeAhead(): Promise<void> {
    const discard = (keys: Buffer): void => {
      if (keys.includes(CTRL_C)) this.#onInterrupt();
    };
    this.#input.setRawMode(true).on("data", discard).resume();
    await delay(DISCARD_MS);
    this.#input.off("data", discard).pause();
  }

  /** One line, trimmed. Undefined after Ctrl-D. Rejects once `signal` aborts. */
  async ask(prompt: string, signal: AbortSignal): Promise<string | undefined> {
    const lines = createInterface({ input: this.#input, output: process.stderr, historySize: 0 });
    // The terminal is gone, which the hang-up signal deals with.
    lines.on("error", () => {}).on("SIGINT", this.#onInterrupt);
    try {
      signal.throwIfAborted();
      return await new Promise((resolve, reject) => {
        lines.once("close", () => resolve(undefined));
        lines.question(prompt, { signal }).then((line) => resolve(line.trim()), reject);
      });
    } finally {
      lines.close();
    }
  }
}
