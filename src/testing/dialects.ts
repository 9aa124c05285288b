import type { Failure } from "./refusal.ts";
import type { SchemaRule } from "./schema-rules.ts";

/** How a vendor departs from the format that it speaks. */
export interface Dialect {
  /** The one header that carries the key, where it is not the format's own. */
  keyHeader: string | undefined;
  /** Whether the model takes images and documents. */
  media: boolean;
  /** Whether a request must name its program in `User-Agent`. */
  userAgentRequired: boolean;
  forcedTool: "always" | "without-thinking" | "never";
  /** What `thinking.type` may be, in the Anthropic and Chat formats. */
  thinkingTypes: string[];
  /** Flags that hold only for the models whose names match. Later rows refine earlier ones. */
  models: ({ match: RegExp } & Partial<Dialect>)[];
  mediaInToolResults: boolean;
  /** Whether a system message may stand after the conversation has begun. */
  laterSystemMessages: boolean;
  /** Whether the prompt and the cap on the reply must fit the window together. */
  windowHoldsOutput: boolean;
  /** What tool schemas must obey in the OpenAI formats. */
  schemaRules: SchemaRule[];
  /** Anthropic format: whether it knows the beta header, beta fields and deferred tools. */
  betas: boolean;
  /** Anthropic format: whether thinking is refused once anything before it has changed. */
  boundThinking: boolean;
  /** Responses format: whether a stream has `encrypted_content` only in its last event. */
  lateEncryptedContent: boolean;

  // The rest is for the Chat format.
  /** Request and message fields that it takes beyond OpenAI's. */
  extraFields: string[];
  /** OpenAI's request fields that it does not take. */
  refusedFields: string[];
  /** Where a reply carries reasoning. */
  reasoningField: "none" | "reasoning_content" | "reasoning" | "reasoning_details" | "content_parts" | "think_tags";
  /** Whether, with tools and thinking on, each assistant message must bring its `reasoning_content` back. */
  reasoningRequired: boolean;
  /** Whether a request may hold both tools and a schema for the reply. */
  schemaWithTools: boolean;
  /** What `reasoning_effort` may be. */
  effortLevels: string[];
  /** Whether a call's arguments come in one piece unless the request has `tool_stream`. */
  toolStreamOption: boolean;
  callIds: "plain" | "nine-characters" | "function-indexed";
  userAfterTool: boolean;
  emptyMessages: boolean;
  /** Whether a stream has usage without `stream_options.include_usage`. */
  usageUnasked: boolean;
  /** Whether an error's fields lie at the top of the body, with no `error` object. */
  flatErrors: boolean;
  /** Codes of its own, which an error then has in place of OpenAI's code and type. */
  errorCodes: Partial<Record<Failure["error"], string>>;
  /** With `{input}`, `{output}`, `{total}` and `{window}` for the counts. */
  overflowMessage: string;
}

/** Each format as its inventor serves it. Chat also has the reasoning fields that most of its other vendors added. */
const STANDARD: Dialect = {
  keyHeader: undefined,
  media: true,
  userAgentRequired: false,
  forcedTool: "always",
  thinkingTypes: ["enabled", "adaptive", "disabled"],
  models: [],
  mediaInToolResults: true,
  laterSystemMessages: true,
  windowHoldsOutput: false,
  schemaRules: ["python-patterns", "array-items"],
  betas: true,
  boundThinking: false,
  lateEncryptedContent: false,
  extraFields: ["reasoning", "reasoning_content", "reasoning_details", "thinking", "enable_thinking", "top_k"],
  refusedFields: [],
  reasoningField: "reasoning_content",
  reasoningRequired: false,
  schemaWithTools: true,
  effortLevels: ["none", "minimal", "low", "medium", "high", "xhigh", "max"],
  toolStreamOption: false,
  callIds: "plain",
  userAfterTool: true,
  emptyMessages: true,
  usageUnasked: false,
  flatErrors: false,
  errorCodes: {},
  overflowMessage:
    "This model's maximum context length is {window} tokens. However, your messages resulted in {input} tokens. Please reduce the length of the messages.",
};

/** Claude is as strict on every host. */
const CLAUDE_MODELS: Dialect["models"] = [
  { match: /claude-[a-z]+-(4[-.][7-9]|[5-9])\b/, thinkingTypes: ["adaptive", "disabled"] },
  { match: /claude-fable/, thinkingTypes: ["adaptive"] },
  {
    match: /claude-((opus|sonnet)-(5[-.][5-9]|[6-9]|latest)|fable-(5[-.][1-9]|[6-9]|latest))\b/,
    thinkingTypes: ["adaptive"],
    forcedTool: "never",
    boundThinking: true,
  },
  { match: /claude-sonnet-5[-.]5\b/, thinkingTypes: ["adaptive", "between_tools"] },
  { match: /claude-haiku-(5[-.][5-9]|[6-9])\b/, boundThinking: true },
];

/** How each imitated vendor differs from the standard of its format. */
export const DIALECTS = {
  standard: {},
  "openai-reasoning": { extraFields: [], refusedFields: ["max_tokens", "stop", "top_p"], reasoningField: "none" },
  azure: { keyHeader: "api-key", lateEncryptedContent: true, extraFields: [], reasoningField: "none" },
  openrouter: {
    extraFields: [...STANDARD.extraFields, "cache_control", "usage", "provider", "transforms", "session_id"],
    reasoningField: "reasoning_details",
    usageUnasked: true,
    windowHoldsOutput: true,
    overflowMessage:
      "This endpoint's maximum context length is {window} tokens. However, you requested about {total} tokens ({input} of text input, {output} in the output).",
  },
  mistral: {
    extraFields: ["random_seed", "prompt_mode", "safe_prompt", "prefix"],
    refusedFields: ["max_completion_tokens", "stream_options", "user", "store", "seed"],
    reasoningField: "content_parts",
    schemaWithTools: false,
    callIds: "nine-characters",
    userAfterTool: false,
    laterSystemMessages: false,
    emptyMessages: false,
    usageUnasked: true,
    flatErrors: true,
    overflowMessage: "Prompt contains {input} tokens, too large for model with {window} maximum context length",
  },
  deepseek: {
    media: false,
    extraFields: ["thinking", "reasoning_content"],
    reasoningRequired: true,
    forcedTool: "without-thinking",
    usageUnasked: true,
    windowHoldsOutput: true,
    overflowMessage:
      "This model's maximum context length is {window} tokens. However, you requested {total} tokens ({input} in the messages, {output} in the completion). Please reduce the length of the messages or completion.",
  },
  cerebras: {
    extraFields: ["reasoning"],
    refusedFields: ["store"],
    schemaWithTools: false,
    reasoningField: "reasoning",
    usageUnasked: true,
    flatErrors: true,
    overflowMessage:
      "Please reduce the length of the messages or completion. Current length is {input} while limit is {window}",
  },
  moonshot: {
    extraFields: ["thinking", "reasoning_content"],
    schemaRules: ["bare-branches"],
    reasoningRequired: true,
    forcedTool: "never",
    callIds: "function-indexed",
    emptyMessages: false,
    userAgentRequired: true,
    overflowMessage: "Invalid request: Your request exceeded model token limit: {window} (requested: {input})",
    models: [{ match: /kimi-k[3-9]/, refusedFields: ["thinking"], effortLevels: ["low", "high", "max"] }],
  },
  zai: {
    extraFields: ["thinking", "reasoning_content", "tool_stream"],
    forcedTool: "never",
    toolStreamOption: true,
    errorCodes: { invalid_request: "1210", quota: "1308", rate_limit: "1302" },
    models: [{ match: /glm-(5\.[3-9]|[6-9])/, thinkingTypes: ["enabled"], effortLevels: ["low", "high", "max"] }],
  },
  vllm: { extraFields: ["reasoning", "top_k"], reasoningField: "reasoning" },
  /** A server on the user's machine, with a chat template and a grammar made from the tools. */
  local: {
    schemaRules: ["no-length-bounds"],
    reasoningField: "think_tags",
    laterSystemMessages: false,
    mediaInToolResults: false,
  },
  "anthropic-compatible": { betas: false, laterSystemMessages: false },
  "text-only": { media: false },
} satisfies Record<string, Partial<Dialect>>;

/** A vendor that the scripted provider can imitate. */
export type DialectName = keyof typeof DIALECTS;

export function resolveDialect(dialect: DialectName | Partial<Dialect> = "standard"): Dialect {
  return { ...STANDARD, ...(typeof dialect === "string" ? DIALECTS[dialect] : dialect) };
}

/** The dialect with the flags of one model laid over it. */
export function dialectOfModel(dialect: Dialect, model: string): Dialect {
  const rows = [...CLAUDE_MODELS, ...dialect.models].filter(({ match }) => match.test(model));
  return rows.length > 0 ? Object.assign({ ...dialect }, ...rows) : dialect;
}
