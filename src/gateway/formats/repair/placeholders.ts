import type { JsonObject } from "../../../contracts/json.ts";

const NO_PAGES = /^(|null|none|undefined|n\/a|0)$/i;
const NO_FILTER = /^(|null|undefined)$/;

/** What models write for an optional argument of a file tool that they mean to leave out, and the tool then refuses. */
const PLACEHOLDERS: ReadonlyMap<string, Readonly<Record<string, RegExp>>> = new Map<string, Record<string, RegExp>>([
  ["Read", { pages: NO_PAGES, limit: /^(0|-1)$/ }],
  ["Glob", { path: NO_FILTER }],
  ["Grep", { path: NO_FILTER, glob: NO_FILTER, type: NO_FILTER }],
]);

/** No schema shows these. For a tool that is not known, an empty string or a zero may be meant. */
export function withoutPlaceholders(tool: string, input: JsonObject, required: unknown): JsonObject {
  const kept = { ...input };
  for (const [name, placeholder] of Object.entries(PLACEHOLDERS.get(tool) ?? {})) {
    const value = input[name];
    const isPlain = typeof value === "string" || typeof value === "number";
    if (isPlain && placeholder.test(String(value).trim()) && ![required].flat().includes(name)) delete kept[name];
  }
  return kept;
}
