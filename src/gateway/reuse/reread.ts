import { isJsonObject } from "../../contracts/json.ts";
import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COMMA,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
} from "../formats/json-codes.ts";
import { MAX_DEPTH, parseRequestJson } from "../formats/request.ts";

/** An object in one of a request's top-level lists: a message, a tool or a system block. */
interface Item {
  bytes: Buffer;
  /** Shared between requests, so never changed. */
  value: object;
  weight: number;
}

/** The items of each list, in the order of the text. */
export type Lists = readonly (readonly Item[])[];

export interface ParsedBody {
  body: unknown;
  lists: Lists;
  /** About the bytes of memory that the body and the lists take. */
  weight: number;
}

/** Inside the request's braces and a list's brackets. */
const ITEM_DEPTH = 2;
const MAX_ITEMS = 100_000;
/** Text is held as bytes and as strings. A value costs more than its text, and an item more again. */
const WEIGHTS = { byte: 2, value: 48, item: 256 };

/**
 * Gives the same value as `parseRequestJson`, but parses only the items whose bytes differ from those in the same
 * place `before`. Returns nothing for a text that it cannot vouch for. It keeps no reference to `bytes`.
 */
export function reread(bytes: Buffer, before: Lists): ParsedBody | undefined {
  try {
    return scan(bytes, before);
  } catch {
    return undefined;
  }
}

function scan(bytes: Buffer, before: Lists): ParsedBody | undefined {
  // The request's text with `{"item":N}` in place of each item. It is valid JSON only if the request is.
  let outline = "";
  let outlined = 0;
  const values: object[] = [];
  const cutOut = (start: number, item: Item): void => {
    outline += `${bytes.toString("utf8", outlined, start)}{"item":${values.push(item.value) - 1}}`;
    outlined = start + item.bytes.length;
  };
  const lists: Item[][] = [];
  let list: Item[] | undefined;
  let depth = 0;
  let weight = 0;
  let itemStart = 0;
  let weightAtStart = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      at = closingQuote(bytes, at);
    } else if (byte === COMMA) {
      weight += WEIGHTS.value;
    } else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
      if (list && depth === ITEM_DEPTH && byte === OPEN_BRACE) {
        if (values.length >= MAX_ITEMS) return undefined;
        const known = before[lists.length - 1]?.[list.length];
        if (known && startsWith(bytes, at, known.bytes)) {
          cutOut(at, known);
          list.push(known);
          weight += known.weight;
          at += known.bytes.length - 1;
          continue;
        }
        itemStart = at;
        weightAtStart = weight;
      }
      weight += WEIGHTS.value;
      if (++depth > MAX_DEPTH) return undefined;
      if (depth === ITEM_DEPTH) list = byte === OPEN_BRACKET ? [] : undefined;
      if (depth === ITEM_DEPTH && list) lists.push(list);
    } else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) {
      if (--depth !== ITEM_DEPTH || !list || itemStart === 0) continue;
      weight += WEIGHTS.item;
      const item = readItem(bytes, itemStart, at + 1, weight - weightAtStart);
      cutOut(itemStart, item);
      list.push(item);
      itemStart = 0;
    }
  }
  const body = parseRequestJson(outline + bytes.toString("utf8", outlined));
  if (!isJsonObject(body)) return undefined;
  for (const entries of Object.values(body).filter(Array.isArray)) {
    for (const [at, entry] of entries.entries()) if (isJsonObject(entry)) entries[at] = values[entry.item as number];
  }
  return { body, lists, weight: weight + bytes.length * WEIGHTS.byte };
}

function closingQuote(bytes: Buffer, opening: number): number {
  const { length } = bytes;
  let at = opening + 1;
  for (; at < length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) break;
    if (byte === BACKSLASH) at++;
  }
  return at;
}

function startsWith(bytes: Buffer, at: number, start: Buffer): boolean {
  return at + start.length <= bytes.length && start.compare(bytes, at, at + start.length) === 0;
}

function readItem(text: Buffer, start: number, end: number, weight: number): Item {
  // Outside Node's pool, where a small buffer would hold on to its neighbours.
  const bytes = Buffer.allocUnsafeSlow(end - start);
  text.copy(bytes, 0, start, end);
  return { bytes, value: JSON.parse(bytes.toString()), weight };
}
