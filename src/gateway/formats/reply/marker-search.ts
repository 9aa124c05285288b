/** Finds the first of some markers in text that comes in pieces, holding back only what could be the start of one. */
export class MarkerSearch {
  /** The marker that was met, and the text that came after it in the same piece. */
  found: { marker: string; rest: string } | undefined;
  readonly #markers: readonly string[];
  #held = "";

  constructor(markers: readonly string[]) {
    this.#markers = markers.filter((marker) => marker !== "");
  }

  /** The text that is now known to come before any marker. */
  push(piece: string): string {
    const text = this.flush() + piece;
    let end = text.length;
    let firstEnd = Infinity;
    for (const marker of this.#markers) {
      const at = text.indexOf(marker);
      // The one that ends first wins, so that the result is the same however the text is split.
      if (at === -1 || at + marker.length >= firstEnd) continue;
      end = at;
      firstEnd = at + marker.length;
      this.found = { marker, rest: text.slice(firstEnd) };
    }
    if (this.found) return text.slice(0, end);
    for (const marker of this.#markers) end = Math.min(end, startOfPartial(text, marker));
    this.#held = text.slice(end);
    return text.slice(0, end);
  }

  flush(): string {
    const held = this.#held;
    this.#held = "";
    return held;
  }
}

function startOfPartial(text: string, marker: string): number {
  const first = marker.charAt(0);
  let at = text.indexOf(first, text.length - marker.length + 1);
  while (at !== -1 && !marker.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
  return at === -1 ? text.length : at;
}
