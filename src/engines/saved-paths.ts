import { isJsonObject, type JsonObject } from "../contracts/json.ts";

const AFTER_ITS_LABEL = '(?<=saved-at="|message is in |saved to:? )[^\\n"]{1,1024}?';
const IN_OTHER_TEXT = '(?<=^|[\\s"\'`(])(?:[A-Za-z]:)?[\\\\/][^\\s"]{1,1024}?';
const FOLDER = String.raw`[\\/](?:attachments[\\/]+[^\\/\s"]{1,200}|tool-results)[\\/]+`;
const NAME = String.raw`[\p{L}\p{N}_-](?:[\p{L}\p{N}._-]{0,200}[\p{L}\p{N}_-])?`;
/** The path of a file that either engine saved for its model, on whichever machine. */
const SAVED_PATH = new RegExp(`(?:${AFTER_ITS_LABEL}|${IN_OTHER_TEXT})${FOLDER}(${NAME})`, "gu");

/** The id in the store of the file that is saved under this name. */
export function savedFileId(name: string): string {
  return `saved/${name}`;
}

/** A copy of a transcript's entry with each text changed. The model's own words stay, as its reasoning may be signed. */
export function withTexts<Entry extends JsonObject>(entry: Entry, change: (text: string) => string): Entry {
  const walk = (value: unknown): unknown => {
    if (typeof value === "string") return change(value);
    if (Array.isArray(value)) return value.map(walk);
    if (!isJsonObject(value) || value.type === "base64") return value;
    return Object.fromEntries(Object.entries(value).map(([field, part]) => [field, walk(part)]));
  };
  return (entry.type ?? entry.role) === "assistant" ? entry : (walk(entry) as Entry);
}

/** The entry with each saved file's path replaced, where `pathOf` has one for its name. */
export function withSavedPaths<Entry extends JsonObject>(
  entry: Entry,
  pathOf: (name: string) => string | undefined,
): Entry {
  return withTexts(entry, (text) => {
    if (!/attachments|tool-results/.test(text)) return text;
    return text.replace(SAVED_PATH, (old, name: string, offset: number) => {
      const path = pathOf(name);
      if (path === undefined) return old;
      return text[offset - 1] === '"' ? JSON.stringify(path).slice(1, -1) : path;
    });
  });
}

/** The names of the saved files that the entries tell of. */
export function savedNamesIn(entries: JsonObject[]): Set<string> {
  const names = new Set<string>();
  for (const entry of entries) withSavedPaths(entry, (name) => void names.add(name));
  return names;
}
