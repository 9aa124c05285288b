import { isJsonObject, type JsonObject } from "../../contracts/json.ts";
import type { Quirks } from "../../contracts/quirks.ts";

/** A field that a request still means the same without. */
export interface TuningField {
  /** In the provider's body, with dots. */
  path: string;
  /** What servers call it, besides the last step of its path. */
  aliases?: string[];
  /** The setting that keeps it out, or that sends it if the user wrote it. */
  quirk?: Partial<Quirks>;
  /** The quirk does more than leave the field out, so it is the correction. */
  byQuirk?: true;
  /** It carries the level of effort, which the user may have chosen. */
  effort?: true;
}

const SAMPLING = { quirk: { sampling: false } };
const EFFORT = { quirk: { reasoningControl: "none" }, effort: true } as const;
const STOP = { quirk: { stopSequences: false }, byQuirk: true } as const;

/** Never `store`, which keeps a conversation off the provider's disks, nor a field that shapes the answer. */
const TUNING_FIELDS: readonly TuningField[] = [
  {
    path: "stream_options",
    aliases: ["stream_options.include_usage", "include_usage"],
    quirk: { streamUsageOption: false },
  },
  { path: "prompt_cache_key", quirk: { promptCacheKey: false } },
  { path: "parallel_tool_calls" },
  { path: "tool_stream", quirk: { toolStreamOption: false } },
  { path: "thinking.block_binding", quirk: { boundThinking: false }, byQuirk: true },
  { path: "session_id" },
  { path: "metadata", aliases: ["metadata.user_id"] },
  { path: "include", aliases: ["encrypted_content", "reasoning.encrypted_content"] },
  { path: "reasoning.summary", aliases: ["reasoning.summary", "reasoning_summaries"] },
  ...["temperature", "top_p", "top_k"].map((path) => ({ path, ...SAMPLING })),
  ...["temperature", "topP", "topK"].map((name) => ({ path: `generationConfig.${name}`, ...SAMPLING })),
  ...["stop", "stop_sequences", "generationConfig.stopSequences"].map((path) => ({ path, ...STOP })),
  { path: "max_tokens", quirk: { maxTokensField: "max_completion_tokens" }, byQuirk: true },
  { path: "max_completion_tokens", quirk: { maxTokensField: "max_tokens" }, byQuirk: true },
  { path: "thinking", aliases: ["thinking.type"], ...EFFORT },
  { path: "enable_thinking", ...EFFORT },
  { path: "reasoning_effort", aliases: ["thinking", "reasoning"], ...EFFORT },
  { path: "reasoning", aliases: ["reasoning.effort", "thinking"], ...EFFORT },
  { path: "output_config.effort", aliases: ["output_config", "output_config.effort"], effort: true },
  {
    path: "generationConfig.thinkingConfig",
    aliases: ["thinking", "thinking_level", "thinking_budget", "include_thoughts"],
    effort: true,
  },
];

/** Wordings in which `NAME` is a field that the server does not take at all. Every gap has a bound. */
const FIELD_REFUSALS = [
  /\b(unsupported|unrecognized|unknown|unexpected)( request| keyword)? (param(eter)?|argument|field|name|key|property)(s|\(s\))?( supplied)?( in object)?\W{1,5}(\w{1,40}\W{0,2}, \W?){0,8}NAME/,
  /\b(not|n't) support(ed on this model)?( the)?( param(eter)?s?| argument)?\W{1,5}(\w{1,40}\W{0,2}, \W?){0,8}NAME/,
  /NAME\W{1,4}((parameter|field) )?((is|are|was) )?(not (currently )?(supported|allowed|permitted|enabled)|unsupported|unexpected|deprecated|only (supported|allowed)|extra (inputs|fields) (are )?not permitted|unknown (field|parameter))/,
  /must be verified to generate NAME/,
];

/** Wordings that refuse only the value that `NAME` had. */
const VALUE_REFUSALS = [
  /\b(invalid|unsupported)( value)?( for)?\W{1,4}NAME/,
  /NAME\W{1,4}(parameter )?(does not support|must be|may only be|is restricted to|input should be|unknown variant|invalid value)/,
];

/** The rest of such a message lists what the server does take. */
const ADVICE = /expected one of|\bsupported (parameters|fields|values) (are|include)/i;
/** The name then belongs to a part of the conversation or of a tool. */
const INSIDE_A_LIST = /\b(messages|input|contents|tools)[.[]\d/;

export function valueAt(body: Readonly<JsonObject>, path: string): unknown {
  return path.split(".").reduce<unknown>((value, name) => (isJsonObject(value) ? value[name] : undefined), body);
}

/** Servers write a name with underscores, in camel case or as words. */
function isNamed(wordings: RegExp[], { path, aliases = [] }: TuningField, message: string): boolean {
  const spellings = [path.slice(path.lastIndexOf(".") + 1), ...aliases].map((name) =>
    name.replaceAll(".", "\\.").replace(/_|(?=[A-Z])/g, "[_ ]?"),
  );
  const name = `(?<!\\w)(${spellings.join("|")})(?!\\.?\\w| (blocks?|content))`;
  return wordings.some(({ source }) => new RegExp(source.replace("NAME", name), "i").test(message));
}

/** The tuning fields of `body` that the message refuses. `onlyValue`: another value may well pass. */
export function findRefusedFields(message: string, body: JsonObject): (TuningField & { onlyValue: boolean })[] {
  if (INSIDE_A_LIST.test(message)) return [];
  const [complaint = ""] = message.split(ADVICE, 1);
  return TUNING_FIELDS.flatMap((field) => {
    const value = valueAt(body, field.path);
    if (value === undefined) return [];
    if (!field.byQuirk && isNamed(VALUE_REFUSALS, field, complaint)) return { ...field, onlyValue: true };
    if (!isNamed(FIELD_REFUSALS, field, complaint)) return [];
    // A model that cannot stop thinking refuses the switch in the same words as one that has none.
    return { ...field, onlyValue: field.effort === true && /"(none|disabled)"|false/.test(JSON.stringify(value)) };
  });
}
