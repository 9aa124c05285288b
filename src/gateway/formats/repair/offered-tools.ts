import type { JsonObject } from "../../../contracts/json.ts";
import type { MessagesRequest, RequestTool } from "../messages.ts";
import type { ToolNames } from "../tool-names.ts";
import { asSchema, spelling, takesOnlyText } from "./arguments.ts";
import { readJson } from "./call-json.ts";
import type { WrittenCall } from "./read-markup.ts";

/** What chat templates put around a name: a namespace before it, and a number or their next tag after it. */
const TEMPLATE_PARTS = /^[\s"'`]*(?:to=)?(?:(?:functions?|tools?|default_api)[.:])?|(?::\d+)?[\s"'`]*(?:<.*)?$/gs;
const MAX_NAME_CHARS = 512;

/** The tools of one request that its client runs. */
export class OfferedTools {
  readonly #tools: readonly RequestTool[];
  readonly #names: ToolNames;

  constructor({ tools = [], tool_choice }: MessagesRequest, names: ToolNames) {
    this.#tools = tool_choice?.type === "none" ? [] : tools;
    this.#names = names;
  }

  get any(): boolean {
    return this.#tools.length > 0;
  }

  /** The one tool that has this name, give or take its case and what a template adds. A likeness is never enough. */
  find(written: string): RequestTool | undefined {
    const bare = written.slice(0, MAX_NAME_CHARS).replace(TEMPLATE_PARTS, "");
    for (const candidate of [written, bare]) {
      const name = this.#names.toClient(candidate);
      const exact = this.#tools.find((tool) => tool.name === name);
      if (exact) return exact;
    }
    const fitting = this.#tools.filter(({ name }) => spelling(this.#names.toUpstream(name)) === spelling(bare));
    return fitting.length === 1 ? fitting[0] : undefined;
  }
}

/** The input of a call from text, with the values that its markup calls JSON read as such. */
export function inputOf({ input, jsonKeys }: WrittenCall, tool: RequestTool): JsonObject {
  const { properties } = asSchema(tool.input_schema);
  const typed = jsonKeys.flatMap((key) => {
    const value = readJson(String(input[key]));
    const staysText = value !== null && typeof value !== "string" && takesOnlyText(asSchema(properties?.[key]));
    return value === undefined || staysText ? [] : [[key, value]];
  });
  return { ...input, ...Object.fromEntries(typed) };
}
