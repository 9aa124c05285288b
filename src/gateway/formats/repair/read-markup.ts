import { isJsonObject, type JsonObject } from "../../../contracts/json.ts";
import { bracketsEnd } from "../json-depth.ts";
import { ARGUMENT_FIELDS } from "./arguments.ts";
import { readJson } from "./call-json.ts";
import { MARKUPS, type Markup } from "./markups.ts";

/** A call as it was written. The values of elements are text, until the tool's schema gives them a type. */
export interface WrittenCall {
  name: string;
  input: JsonObject;
  /** Values that the markup calls JSON, by their argument's name. */
  jsonKeys: string[];
  /** Its text, without the tags around it. */
  source: string;
}

/** What some markup holds, as far as it can be read. */
export interface MarkupReading {
  calls: WrittenCall[];
  thinking: string;
  text: string;
  /** From the first character that is no sound markup. */
  rest: string;
}

interface Found {
  calls: WrittenCall[];
  end: number;
}

const ROWS = Object.values(MARKUPS);
const SPACE = /\s*/y;

function matchAt(pattern: RegExp | undefined, text: string, position: number): RegExpExecArray | null {
  if (!pattern) return null;
  pattern.lastIndex = position;
  return pattern.exec(text);
}

function endOf(match: RegExpExecArray): number {
  return match.index + match[0].length;
}

function skipSpace(text: string, position: number): number {
  return position + (matchAt(SPACE, text, position)?.[0].length ?? 0);
}

function firstOf<Result>(read: (row: Markup) => Result | null | undefined): Result | undefined {
  for (const row of ROWS) {
    const result = read(row);
    if (result) return result;
  }
  return undefined;
}

/** Reads calls, and the tags around them, from the start of the text for as long as there are any. */
export function readMarkup(text: string): MarkupReading {
  const reading: MarkupReading = { calls: [], thinking: "", text: "", rest: "" };
  for (let position = 0; ; ) {
    position = skipSpace(text, position);
    const found = firstOf((row) => readCall(row, text, position));
    const tag = found
      ? undefined
      : firstOf((row) => matchAt(row.aside, text, position) ?? matchAt(row.wrapper, text, position));
    if (found) for (const call of found.calls) reading.calls.push(call);
    else if (!tag) return { ...reading, rest: text.slice(position) };
    reading.thinking += tag?.groups?.thinking ?? "";
    reading.text += tag?.groups?.text ?? "";
    position = tag ? endOf(tag) : (found as Found).end;
  }
}

function readCall(row: Markup, text: string, position: number): Found | undefined {
  const start = matchAt(row.call, text, position);
  if (!start) return undefined;
  const name = start.groups?.name;
  const from = skipSpace(text, endOf(start));
  if (row.argument && name) {
    const read = readElements(row, row.argument, text, from);
    return read && { calls: [{ name, ...read, source: text.slice(position, read.end) }], end: read.end };
  }
  const json = row.quote ? readQuotedObject(text, from, row.quote) : readJsonAt(text, from);
  if (!json) return undefined;
  const source = text.slice(position, json.end);
  const named = name ? [{ name, arguments: json.value }] : [json.value].flat();
  const calls = named.map((value) => toCall(value, source));
  return calls.length > 0 && calls.every((call) => call !== undefined) ? { calls, end: json.end } : undefined;
}

function readJsonAt(text: string, from: number): { value: unknown; end: number } | undefined {
  const end = bracketsEnd(text, from);
  const value = end === undefined ? undefined : readJson(text.slice(from, end));
  return end === undefined || value === undefined ? undefined : { value, end };
}

function readQuotedObject(text: string, from: number, quote: string): ReturnType<typeof readJsonAt> {
  const end = text.indexOf("}<tool_call|>", from) + 1;
  const parts = text.slice(from, Math.max(from, end)).split(quote);
  const json = parts.map((part, index) =>
    index % 2 ? JSON.stringify(part) : part.replace(/(?<![\w-])([\w-]+):/g, '"$1":'),
  );
  const value = readJson(json.join(""));
  return value === undefined ? undefined : { value, end };
}

/** A call in the form `{"name": …, "arguments": …}`, or one of its variants. */
export function toCall(value: unknown, source: string): WrittenCall | undefined {
  if (!isJsonObject(value)) return undefined;
  const {
    name,
    tool_name = name,
    id,
    tool_call_id,
    type,
    ...fields
  } = isJsonObject(value.function) ? value.function : value;
  const [field = "arguments", ...others] = Object.keys(fields);
  const given = fields[field] ?? {};
  const input = typeof given === "string" ? readJson(given) : given;
  const isSound = typeof tool_name === "string" && others.length === 0 && ARGUMENT_FIELDS.includes(field);
  return isSound && isJsonObject(input) ? { name: tool_name, input, jsonKeys: [], source } : undefined;
}

function readElements(
  { end, padded }: Markup,
  { open, close }: NonNullable<Markup["argument"]>,
  text: string,
  from: number,
): (Pick<WrittenCall, "input" | "jsonKeys"> & { end: number }) | undefined {
  const values = new Map<string, string>();
  const jsonKeys: string[] = [];
  const tags = new RegExp(`(?<closes>${close.source})|${open.source}`, "g");
  for (let position = from; ; ) {
    const last = matchAt(end, text, position);
    if (last) return { input: Object.fromEntries(values), jsonKeys, end: endOf(last) };
    const start = matchAt(open, text, position);
    const key = start?.groups?.key;
    if (!start || !key || values.has(key)) return undefined;
    // Another argument inside a value has two readings: a closing tag is missing, or the value quotes markup.
    const stop = matchAt(tags, text, endOf(start));
    if (!stop?.groups?.closes) return undefined;
    const value = text.slice(endOf(start), stop.index);
    values.set(key, padded ? value.replace(/^\r?\n|\r?\n$/g, "") : value);
    if (start.groups?.json) jsonKeys.push(key);
    position = skipSpace(text, endOf(stop));
  }
}
