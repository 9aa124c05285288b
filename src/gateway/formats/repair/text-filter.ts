import type { MessageWriter } from "../reply/message-writer.ts";
import { MarkupScanner } from "./markup-scanner.ts";
import { RepeatWatch } from "./repeats.ts";

/** Passes a reply's text and reasoning on at once, but for what may be a loop or the markup of a call. */
export class TextFilter {
  /** All of each so far, whether it went on or not. */
  said = "";
  thought = "";
  readonly #writer: MessageWriter;
  readonly #scanner: MarkupScanner | undefined;
  readonly #repeats: { text: RepeatWatch; thinking: RepeatWatch } | undefined;

  constructor(writer: MessageWriter, watches: { markup: boolean; repeats: boolean }) {
    this.#writer = writer;
    if (watches.markup) this.#scanner = new MarkupScanner();
    if (watches.repeats) this.#repeats = { text: new RepeatWatch(), thinking: new RepeatWatch() };
  }

  text(piece: string): void {
    this.said += piece;
    this.#scan(this.#repeats ? this.#repeats.text.push(piece) : piece);
  }

  /** Reasoning is never held: it is no part of the answer. */
  thinking(piece: string): void {
    if (piece === "") return;
    this.flush();
    this.thought += piece;
    this.#repeats?.thinking.push(piece);
    this.#writer.thinking(piece);
  }

  /** The text that the open block has been repeating for so long, if any. */
  loop(rounds: number, chars: number): string | undefined {
    const inThought = this.#writer.open === "thinking" ? this.#repeats?.thinking.pattern(rounds, chars) : undefined;
    return this.#repeats?.text.pattern(rounds, chars) ?? inThought;
  }

  /** Lets out what is held, but for markup, which may yet be the end of the reply. */
  flush(): void {
    this.#scan(this.#repeats?.text.flush() ?? "");
    if (!this.#scanner?.hasMarkup) this.#writer.text(this.takeMarkup());
  }

  /** Something else follows, so any markup was only text. */
  flushAll(): void {
    this.flush();
    this.#writer.text(this.takeMarkup());
  }

  takeMarkup(): string {
    return this.#scanner?.flush() ?? "";
  }

  #scan(text: string): void {
    this.#writer.text(this.#scanner ? this.#scanner.push(text) : text);
  }
}
