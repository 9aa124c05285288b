import { type Word, wordsOf } from "./words.ts";

const BEFORE = 60;
const AFTER = 140;

/** One line of text around the first match, if the text holds every word of the query. */
export function findSnippet(text: string, query: Word[]): string | undefined {
  const missing = new Set(query);
  let first: number | undefined;
  for (const word of wordsOf(text)) {
    for (const wanted of missing) {
      const offset = offsetIn(word.text, wanted);
      if (offset < 0) continue;
      first ??= word.index + offset;
      missing.delete(wanted);
    }
    if (first !== undefined && missing.size === 0) return excerpt(text, first);
  }
  return undefined;
}

function offsetIn(word: string, { text, match }: Word): number {
  if (match === "anywhere") return word.indexOf(text);
  return (match === "start" ? word.startsWith(text) : word === text) ? 0 : -1;
}

function excerpt(text: string, position: number): string {
  const start = Math.max(0, position - BEFORE);
  const end = position + AFTER;
  const line = text
    .slice(start, end)
    .replace(/[\s\p{Control}\p{Surrogate}]+/gu, " ")
    .trim();
  return `${start > 0 ? "…" : ""}${line}${end < text.length ? "…" : ""}`;
}
