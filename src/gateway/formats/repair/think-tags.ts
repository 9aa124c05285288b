import { MarkerSearch } from "../reply/marker-search.ts";
import { CodeSpans } from "./code-spans.ts";

const OPEN = "<think>";
const CLOSE = "</think>";
/** Blank text longer than this is no lead-in to a tag. */
const MAX_LEAD_CHARS = 256;
/** What stands before a tag that a sentence only names. */
const NAMES_A_TAG = /(?:[^\n\S]|[([]|:\s+)$/;

/** Where the parts of a reply's text go. */
export interface ThoughtSink {
  thinking(text: string): void;
  text(text: string): void;
  /** Whether the text is likely to start with reasoning that has no opening tag. */
  expectsLoneTag(): boolean;
  /** Whether a closing tag with no opening one may be a quotation. */
  mayQuote(tag: string): boolean;
  /** Such a tag has ended the reasoning, whose text it gets. */
  loneTag(thought: string): void;
}

/**
 * Splits reasoning off the start of a reply's text, across pieces: `<think>…</think>`, or all up to a lone `</think>`
 * where the template opened the tag in the prompt. Later tags stay text.
 */
export class ThinkTags {
  readonly #sink: ThoughtSink;
  #expectsLone = false;
  readonly #close = new MarkerSearch([CLOSE]);
  #state: "before" | "inside" | "untagged" | "after" | "text" = "before";
  #lead = "";
  /** Pieces that have not gone on, and so can still turn out to be reasoning. */
  #unsent: string[] | undefined = [];

  constructor(sink: ThoughtSink) {
    this.#sink = sink;
  }

  push(piece: string): void {
    if (this.#state === "text") this.#sink.text(piece);
    else if (this.#state === "untagged") this.#pushUntagged(piece);
    else if (this.#state === "before") this.#pushLead(piece);
    else if (this.#state === "inside") this.#pushInside(piece);
    else if (piece.trim() !== "") {
      this.#state = "text";
      this.#sink.text(piece.trimStart());
    }
  }

  /** The client is waiting: what has come so far goes on, and from now on each piece at once. */
  release(): void {
    if (this.#state !== "untagged" || !this.#unsent) return;
    for (const piece of this.#unsent) this.#send(piece);
    this.#unsent = undefined;
  }

  /** Gives up on a tag that is only half there, or never came. */
  flush(): void {
    if (this.#state === "inside") this.#sink.thinking(this.#close.flush());
    else if (this.#state === "untagged") this.#giveUp(this.#close.flush());
    else if (this.#state === "before" && this.#lead !== "") {
      this.#state = "text";
      this.#sink.text(this.#lead);
    }
  }

  #pushLead(piece: string): void {
    const lead = this.#lead + piece;
    const start = lead.trimStart();
    this.#lead = lead;
    if (start.startsWith(OPEN)) {
      this.#state = "inside";
      this.#pushInside(start.slice(OPEN.length));
    } else if (!OPEN.startsWith(start) || lead.length > MAX_LEAD_CHARS) {
      this.#state = "untagged";
      this.#expectsLone = this.#sink.expectsLoneTag();
      this.#lead = "";
      this.#pushUntagged(lead);
    }
  }

  #pushInside(piece: string): void {
    this.#sink.thinking(this.#close.push(piece));
    if (!this.#close.found) return;
    this.#state = "after";
    this.push(this.#close.found.rest);
  }

  #pushUntagged(piece: string): void {
    const text = this.#close.push(piece);
    this.#lead += text;
    if (this.#unsent) this.#unsent.push(text);
    else this.#send(text);
    const { found } = this.#close;
    if (!found) return;
    if (this.#isQuoted()) {
      this.#giveUp(CLOSE + found.rest);
      return;
    }
    if (this.#unsent) this.#sink.thinking(this.#lead);
    this.#sink.loneTag(this.#lead + CLOSE);
    this.#state = "after";
    this.push(found.rest);
  }

  #isQuoted(): boolean {
    const code = new CodeSpans();
    code.push(this.#lead);
    const isNamed = this.#lead.includes(OPEN) || NAMES_A_TAG.test(this.#lead.slice(-8));
    return isNamed || code.quoting || this.#sink.mayQuote(CLOSE);
  }

  #send(text: string): void {
    if (this.#expectsLone) this.#sink.thinking(text);
    else this.#sink.text(text);
  }

  #giveUp(rest: string): void {
    this.#state = "text";
    // What went on as reasoning was the answer after all.
    for (const piece of this.#unsent ?? (this.#expectsLone ? [this.#lead] : [])) this.#sink.text(piece);
    this.#sink.text(rest);
  }
}
