import type { SchemaRule } from "./schema-rules.ts";

/** How a vendor departs from the format that it speaks. */
export interface Dialect {
  /** The one header that carries the key, where it is not the format's own. */
  keyHeader: string | undefined;
  /** Whether the model takes images and documents. */
  media: boolean;
  mediaInToolResults: boolean;
  /** Whether a system message may stand after the conversation has begun. */
  laterSystemMessages: boolean;
  /** Whether the prompt and the cap on the reply must fit the window together. */
  windowHoldsOutput: boolean;
  /** What tool schemas must obey in the OpenAI formats. */
  schemaRules: SchemaRule[];
  /** Anthropic format: whether it knows the beta header, beta fields and deferred tools. */
  betas: boolean;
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
  forcedTool: "always" | "without-thinking" | "never";
  callIds: "plain" | "nine-characters" | "function-indexed";
  userAfterTool: boolean;
  emptyMessages: boolean;
  /** Whether a stream has usage without `stream_options.include_usage`. */
  usageUnasked: boolean;
  /** Whether an error's fields lie at the top of the body, with no `error` object. */
  flatErrors: boolean;
  /** With `{input}`, `{output}`, `{total}` and `{window}` for the counts. */
  overflowMessage: string;
}

/** Each format as its inventor serves it. Chat also has the reasoning fields that most of its other vendors added. */
const STANDARD: Dialect = {
  keyHeader: undefined,
  media: true,
  mediaInToolResults: true,
  laterSystemMessages: true,
  windowHoldsOutput: false,
  schemaRules: ["python-patterns", "array-items"],
  betas: true,
  lateEncryptedContent: false,
  extraFields: ["reasoning", "reasoning_content", "reasoning_details", "thinking", "enable_thinking", "top_k"],
  refusedFields: [],
  reasoningField: "reasoning_content",
  reasoningRequired: false,
  schemaWithTools: true,
  forcedTool: "always",
  callIds: "plain",
  userAfterTool: true,
  emptyMessages: true,
  usageUnasked: false,
  flatErrors: false,
  overflowMessage:
    "This model's maximum context length is {window} tokens. However, your messages resulted in {input} tokens. Please reduce the length of the messages.",
};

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
    overflowMessage: "Invalid request: Your request exceeded model token limit: {window} (requested: {input})",
  },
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

export type DialectName = keyof typeof DIALECTS;

export function resolveDialect(dialect: DialectName | Partial<Dialect> = "standard"): Dialect {
  return { ...STANDARD, ...(typeof dialect === "string" ? DIALECTS[dialect] : dialect) };
}
