import { isJsonObject, type JsonObject, tryParseJson } from "../../../contracts/json.ts";
import { bracketsEnd, checkNesting } from "../json-depth.ts";

/** Well below a request's limit, since the call comes back inside the next request. */
const MAX_DEPTH = 128;
const STRING_OR_LAST_COMMA = /"[^"\\]*(?:\\.[^"\\]*)*"|,(?=\s*[}\]])/gs;
/** What servers leave around the arguments: a code fence, the template's tags, a bracket too many. */
const LEFTOVERS = /^(?:\s|```(?:json)?|<[^<>\n]{1,40}>|[}\],])*/;

/** The arguments of a call, if they are whole and valid as they stand. */
export function wholeObject(json: string): JsonObject | undefined {
  if (!json.trimEnd().endsWith("}") || checkNesting(json, MAX_DEPTH) !== "closed") return undefined;
  const value = tryParseJson(json);
  return isJsonObject(value) ? value : undefined;
}

/** JSON with the two slips that have one reading: a raw line break or tab in a string, and a comma after the last item. */
export function readJson(json: string): unknown {
  if (checkNesting(json, MAX_DEPTH) !== "closed") return undefined;
  const escapeControls = (text: string): string =>
    text.replace(/[\n\r\t]/g, (char) => JSON.stringify(char).slice(1, -1));
  return (
    tryParseJson(json) ??
    tryParseJson(json.replace(STRING_OR_LAST_COMMA, (part) => (part === "," ? "" : escapeControls(part))))
  );
}

/**
 * Whether two objects in one call's arguments may be one input and not two: the first a draft that the server closed
 * too early, as `rm -r /tmp` is of `rm -r /tmp/build`, or each a part, with keys of its own.
 */
export function mayBeOneInput(first: JsonObject, second: JsonObject): boolean {
  const [draft, whole] = [JSON.stringify(first), JSON.stringify(second)];
  if (draft === whole) return false;
  let end = draft.length;
  while (end > 0 && '"]}'.includes(draft.charAt(end - 1))) end--;
  return whole.startsWith(draft.slice(0, end)) || !Object.keys(first).some((key) => Object.hasOwn(second, key));
}

/** The whole objects at the start of a call's arguments, and what follows them. Nothing is ever completed. */
export function splitObjects(json: string): { objects: JsonObject[]; rest: string } {
  const objects: JsonObject[] = [];
  let rest = json.trim();
  for (let inner = tryParseJson(rest); typeof inner === "string"; inner = tryParseJson(rest)) rest = inner.trim();
  for (;;) {
    rest = rest.replace(LEFTOVERS, "");
    const end = bracketsEnd(rest, 0);
    const value = end && readJson(rest.slice(0, end));
    if (!isJsonObject(value)) break;
    objects.push(value);
    rest = rest.slice(end);
  }
  // In `{"a": 1}, "b": 2}` the first object only looks whole.
  return rest === "" || rest.startsWith("{") ? { objects, rest } : { objects: [], rest: json };
}
