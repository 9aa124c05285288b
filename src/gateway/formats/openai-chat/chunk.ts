import type { JsonObject } from "../../../contracts/json.ts";

// The fields of a Chat Completions reply that are read. Providers leave out or null any of them.

type Lenient<Fields> = { [Name in keyof Fields]?: Fields[Name] | null };

export type CallDelta = Lenient<{
  index: number;
  id: string;
  /** A few servers send the arguments as an object. */
  function: Lenient<{ name: string; arguments: string | JsonObject }>;
  extra_content: unknown;
}>;

/** Mistral sends content as parts, and thinking as a part that holds parts. */
export type ContentPart = Lenient<{ type: string; text: string; thinking: string | ContentPart[] }>;

export type Delta = Lenient<{
  content: string | ContentPart[];
  refusal: string;
  reasoning_content: string;
  reasoning: string;
  reasoning_details: JsonObject[];
  tool_calls: CallDelta[];
}>;

export type Usage = Lenient<{
  prompt_tokens: number;
  completion_tokens: number;
  total_tokens: number;
  prompt_tokens_details: Lenient<{ cached_tokens: number; cache_write_tokens: number }>;
  completion_tokens_details: Lenient<{ reasoning_tokens: number }>;
  prompt_cache_hit_tokens: number;
  cached_tokens: number;
  cost: number;
  is_byok: boolean;
  cost_details: Lenient<{ upstream_inference_cost: number }>;
}>;

export type Choice = Lenient<{
  delta: Delta;
  message: Delta;
  finish_reason: string;
  /** The reason in the words of vLLM, and of the host behind a router. */
  stop_reason: unknown;
  native_finish_reason: string;
  usage: Usage;
  error: JsonObject;
}>;

export type Chunk = Lenient<{ choices: Choice[]; usage: Usage; x_groq: Lenient<{ usage: Usage }> }>;
