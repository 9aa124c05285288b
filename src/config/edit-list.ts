import { isDeepStrictEqual } from "node:util";
import { getNodeValue, type Node, visit } from "jsonc-parser";

interface Item {
  /** As it is written. */
  text: string;
  before: string[];
  after: string[];
}

/**
 * Gives a list new items, one a line. A comment goes wherever its item does. Of an item that is removed, the lines above
 * it stay, at the end, since they may be items that were commented out. Undefined for a list without comments.
 */
export function editList(text: string, list: Node, values: unknown[], eol: string, step: string): string | undefined {
  const nodes = list.children ?? [];
  const opening: Item = { text: "[", before: [], after: [] };
  const closing: Item = { text: "]", before: [], after: [] };
  const items = nodes.map(
    ({ offset, length }): Item => ({ text: text.slice(offset, offset + length), before: [], after: [] }),
  );
  const all = [opening, ...items, closing];
  const ends = [list.offset + 1, ...nodes.map(({ offset, length }) => offset + length)];
  const starts = [...nodes.map(({ offset }) => offset), list.offset + list.length - 1];
  for (const [index, end] of ends.entries()) {
    const [previous = opening, next = closing] = all.slice(index, index + 2);
    shareComments(text.slice(end, starts[index]), previous, next);
  }
  if (commentsIn(text.slice(list.offset, list.offset + list.length)).length === 0) return undefined;

  const left = new Map(
    items.map((item, index) => [item, nodes[index] && JSON.parse(JSON.stringify(getNodeValue(nodes[index])))]),
  );
  const lines = values.flatMap((value, index) => {
    const [item] = [...left].find(([, old]) => isDeepStrictEqual(old, value)) ?? [];
    if (item) left.delete(item);
    const written = `${item?.text ?? JSON.stringify(value)}${index < values.length - 1 ? "," : ""}`;
    return [...(item?.before ?? []), [written, ...(item?.after ?? [])].join(" ")];
  });
  lines.push(...[...left.keys(), closing].flatMap(({ before }) => before));
  const indent = /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", list.offset) + 1))?.[0] ?? "";
  const body = [["[", ...opening.after].join(" "), ...lines.map((line) => indent + step + line), `${indent}]`];
  return text.slice(0, list.offset) + body.join(eol) + text.slice(list.offset + list.length);
}

function commentsIn(text: string): { offset: number; end: number }[] {
  const comments: { offset: number; end: number }[] = [];
  visit(`[${text}\n]`, { onComment: (at, length) => void comments.push({ offset: at - 1, end: at - 1 + length }) });
  return comments;
}

/** A comment between two items is the first one's if it ends that one's line, or stands before its comma. */
function shareComments(gap: string, previous: Item, next: Item): void {
  for (const { offset, end } of commentsIn(gap)) {
    const trails = !gap.slice(0, offset).includes("\n") && (next.text === "]" || /[\n,]/.test(gap.slice(end)));
    (trails ? previous.after : next.before).push(gap.slice(offset, end));
  }
}
