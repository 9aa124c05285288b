import { wellFormed } from "../../contracts/text.ts";

/** Parts of at most `limit` UTF-16 units, cut at a paragraph, line or word where one is near, and never inside a character. */
export function splitText(text: string, limit: number): string[] {
  const parts: string[] = [];
  for (let from = 0; from < text.length; ) {
    const length = text.length - from <= limit ? limit : cutOf(text.slice(from, from + limit + 2), limit);
    parts.push(text.slice(from, from + length));
    from += length;
  }
  // A lone surrogate has no UTF-8, and a service refuses it as it does a blank message.
  return parts.filter((part) => part.trim() !== "").map(wellFormed);
}

function cutOf(start: string, limit: number): number {
  for (const gap of ["\n\n", "\n", " "]) {
    const at = start.lastIndexOf(gap, limit - gap.length);
    if (at > limit / 2) return at + gap.length;
  }
  return new Intl.Segmenter().segment(start).containing(limit)?.index || limit;
}
