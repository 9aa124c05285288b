import type { JsonObject } from "../../contracts/json.ts";
import { wellFormedJson } from "../../contracts/text.ts";

/** One of a body's top-level lists, with its JSON less the brackets. Nothing in it is ever changed. */
interface WrittenList {
  items: readonly unknown[];
  /** The byte at which each item ends. */
  ends: readonly number[];
  /** Each but the last ends with the item that brought it to `PIECE_BYTES`. */
  pieces: readonly Buffer[];
}

/** By the name of the field. */
export type WrittenLists = ReadonlyMap<string, WrittenList>;

export interface SerializedBody {
  pieces: Buffer[];
  lists: WrittenLists;
  /** About the bytes of memory that the lists take. */
  weight: number;
}

/** Few enough pieces to write, and little to copy when the last one grows. */
const PIECE_BYTES = 64 * 1024;
const ITEM_WEIGHT = 256;
const UNWRITTEN: WrittenList = { items: [], ends: [], pieces: [] };

/** Gives the same bytes as `wellFormedJson`, but serialises each list only from the first item that differs `before`. */
export function rewrite(body: JsonObject, before: WrittenLists | undefined): SerializedBody {
  const pieces: Buffer[] = [];
  const lists = new Map<string, WrittenList>();
  let weight = 0;
  let text = "{";
  let separator = "";
  for (const [name, value] of Object.entries(body)) {
    const start: string | undefined = Array.isArray(value) ? "[" : wellFormedJson(value);
    if (start === undefined) continue;
    text += `${separator}${wellFormedJson(name)}:${start}`;
    separator = ",";
    if (!Array.isArray(value)) continue;
    const list = rewriteList(value, before?.get(name) ?? UNWRITTEN);
    lists.set(name, list);
    weight += (list.ends.at(-1) ?? 0) + value.length * ITEM_WEIGHT;
    pieces.push(Buffer.from(text), ...list.pieces);
    text = "]";
  }
  pieces.push(Buffer.from(`${text}}`));
  return { pieces, lists, weight };
}

function rewriteList(items: readonly unknown[], before: WrittenList): WrittenList {
  const shared = Math.min(items.length, before.items.length);
  let kept = 0;
  while (kept < shared && isSameJson(items[kept], before.items[kept])) kept++;
  if (kept === items.length && kept === before.items.length) return { ...before, items };

  const ends = before.ends.slice(0, kept);
  let end = ends.at(-1) ?? 0;
  const pieces = firstBytes(before.pieces, end);
  let open = (pieces.at(-1)?.length ?? 0) < PIECE_BYTES ? pieces.splice(-1) : [];
  let openedAt = end - (open[0]?.length ?? 0);
  for (let index = kept; index < items.length; index++) {
    const bytes = Buffer.from((index > 0 ? "," : "") + wellFormedJson(items[index] ?? null));
    open.push(bytes);
    end += bytes.length;
    ends.push(end);
    if (end - openedAt < PIECE_BYTES) continue;
    pieces.push(Buffer.concat(open));
    open = [];
    openedAt = end;
  }
  if (open.length > 0) pieces.push(Buffer.concat(open));
  return { items, ends, pieces };
}

function firstBytes(pieces: readonly Buffer[], count: number): Buffer[] {
  const first: Buffer[] = [];
  let missing = count;
  for (const piece of pieces) {
    if (missing <= 0) break;
    first.push(piece.length > missing ? piece.subarray(0, missing) : piece);
    missing -= piece.length;
  }
  return first;
}

/** The long strings of a history that was not parsed again are the very same, so none of them has to be read. */
function isSameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Array.isArray(a) || Array.isArray(b)) {
    if (!Array.isArray(a) || !Array.isArray(b) || a.length !== b.length) return false;
    for (let index = 0; index < a.length; index++) if (!isSameJson(a[index], b[index])) return false;
    return true;
  }
  const names = Object.keys(b);
  let index = 0;
  for (const name in a) {
    if (name !== names[index++] || !isSameJson((a as JsonObject)[name], (b as JsonObject)[name])) return false;
  }
  return index === names.length;
}
