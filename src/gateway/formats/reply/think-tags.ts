import { MarkerSearch } from "./marker-search.ts";

const OPEN = "<think>";
/** Blank text longer than this is no lead-in to a tag. */
const MAX_LEAD_CHARS = 256;

interface Sink {
  thinking(text: string): void;
  text(text: string): void;
}

/** Splits a leading `<think>…</think>` off a reply's text, across pieces. Later tags stay text. */
export class ThinkTags {
  readonly #sink: Sink;
  readonly #close = new MarkerSearch(["</think>"]);
  #state: "before" | "inside" | "after" | "text" = "before";
  #lead = "";

  constructor(sink: Sink) {
    this.#sink = sink;
  }

  push(piece: string): void {
    if (this.#state === "text") this.#sink.text(piece);
    else if (this.#state === "before") this.#pushLead(piece);
    else if (this.#state === "inside") this.#pushInside(piece);
    else if (piece.trim() !== "") {
      this.#state = "text";
      this.#sink.text(piece.trimStart());
    }
  }

  /** Gives up on a tag that is only half there. */
  flush(): void {
    if (this.#state === "inside") this.#sink.thinking(this.#close.flush());
    if (this.#state !== "before" || this.#lead === "") return;
    this.#state = "text";
    this.#sink.text(this.#lead);
  }

  #pushLead(piece: string): void {
    this.#lead += piece;
    const start = this.#lead.trimStart();
    if (start.startsWith(OPEN)) {
      this.#state = "inside";
      this.#pushInside(start.slice(OPEN.length));
    } else if (!OPEN.startsWith(start) || this.#lead.length > MAX_LEAD_CHARS) {
      this.flush();
    }
  }

  #pushInside(piece: string): void {
    this.#sink.thinking(this.#close.push(piece));
    if (!this.#close.found) return;
    this.#state = "after";
    this.push(this.#close.found.rest);
  }
}
