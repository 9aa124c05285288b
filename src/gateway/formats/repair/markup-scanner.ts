import { CodeSpans } from "./code-spans.ts";
import { MARKUPS } from "./markups.ts";

const OPENERS = Object.values(MARKUPS).flatMap(({ openers }) => openers);
const OPENER = new RegExp(OPENERS.map((opener) => opener.replace(/[[\]|]/g, "\\$&")).join("|"));
const PREFIXES = new Set(OPENERS.flatMap((opener) => Array.from(opener, (_, length) => opener.slice(0, length + 1))));
const FIRST_CHARACTER = /[<[\]]/;
const LONGEST = Math.max(...OPENERS.map(({ length }) => length));
/** A tag with a name in it, of which the opener is only the start. */
const WHOLE_TAG = /^<[^<>\n]{1,80}>/;
const TAG_SO_FAR = /^<[^<>\n]{1,80}$/;
/** What follows a tag that a sentence only names. */
const SENTENCE_GOES_ON = /^(?:[.,;:)?!]| \p{L}+[ .,;:])/u;
const SENTENCE_MAY_GO_ON = /^(?: \p{L}{0,40})?$/u;
/** Text that names more tags than this is about markup. */
const MAX_MENTIONS = 256;

/** Passes text on until the markup of a call begins outside a quotation, and holds everything from there. */
export class MarkupScanner {
  #holding = false;
  #held = "";
  #mentions = 0;
  readonly #code = new CodeSpans();

  /** The text that is now known to be no call. */
  push(piece: string): string {
    if (this.#holding) {
      this.#held += piece;
      return "";
    }
    if (this.#held === "" && !FIRST_CHARACTER.test(piece)) return this.#pass(piece);
    let passed = "";
    let text = this.#held + piece;
    for (let found = OPENER.exec(text); found && this.#mentions < MAX_MENTIONS; found = OPENER.exec(text)) {
      passed += this.#pass(text.slice(0, found.index));
      text = text.slice(found.index);
      const opener = found[0].endsWith("=") ? (WHOLE_TAG.exec(text)?.[0] ?? found[0]) : found[0];
      const after = text.slice(opener.length, opener.length + 64);
      const isTag = opener.endsWith(">") || opener.endsWith("]");
      if (!this.#code.quoting && !(isTag && SENTENCE_GOES_ON.test(after))) {
        this.#holding = !(isTag ? SENTENCE_MAY_GO_ON.test(after) : TAG_SO_FAR.test(text));
        this.#held = text;
        return passed;
      }
      this.#mentions++;
      passed += this.#pass(opener);
      text = text.slice(opener.length);
    }
    let end = Math.max(0, text.length - LONGEST);
    while (end < text.length && !PREFIXES.has(text.slice(end))) end++;
    this.#held = text.slice(end);
    return passed + this.#pass(text.slice(0, end));
  }

  /** Whether what it holds starts with a whole opening tag. */
  get hasMarkup(): boolean {
    return this.#holding || OPENER.exec(this.#held)?.index === 0;
  }

  /** Gives up what it holds. */
  flush(): string {
    const held = this.#held;
    this.#held = "";
    this.#holding = false;
    return this.#pass(held);
  }

  #pass(text: string): string {
    this.#code.push(text);
    return text;
  }
}

/** The text from its first opening tag that is not quoted, or nothing. */
export function fromFirstMarkup(text: string): string {
  const scanner = new MarkupScanner();
  scanner.push(text);
  return scanner.hasMarkup ? scanner.flush() : "";
}
