import type { Dialect, DialectName } from "./dialects.ts";
import type { ScriptedError } from "./refusal.ts";

/** A request in any wire format, as a script sees it. */
export interface ScriptedRequest {
  format: "anthropic" | "openai-chat" | "openai-responses" | "gemini";
  model: string;
  /** The key it was sent with, from whichever header. */
  key: string | undefined;
  system: string;
  /** The names of the tools on offer. */
  tools: string[];
  messages: ScriptedMessage[];
  /** The text of all user messages, joined. */
  userText: string;
  /** Every tool result in the conversation, in order. */
  toolResults: ScriptedToolResult[];
  /** How many replies the conversation already holds. */
  step: number;
  stream: boolean;
  /** The cap on the reply, from whichever field. */
  maxTokens: number | undefined;
  stopSequences: string[];
  /** The size of the prompt, at four characters a token. */
  inputTokens: number;
  path: string;
  headers: Record<string, string | string[] | undefined>;
  /** The body as it was sent. */
  body: Record<string, unknown>;
}

/** One side's turn. Neighbouring messages of one side are joined, so that a history reads alike in every format. */
export interface ScriptedMessage {
  role: "user" | "assistant";
  text: string;
  thinking: string;
  images: number;
  documents: number;
  toolCalls: (ScriptedCall & { id: string })[];
  toolResults: ScriptedToolResult[];
}

/** A tool call in a script's terms, whatever the format. */
export interface ScriptedCall {
  name: string;
  input: Record<string, unknown>;
}

/** A tool result that a request carried. */
export interface ScriptedToolResult {
  id: string;
  name: string;
  text: string;
}

/** What the model says. The provider renders it in the format of the request. */
export interface ScriptedAnswer {
  thinking?: string;
  text?: string;
  toolCalls?: ScriptedCall[];
  stop?: "max_tokens" | "refusal";
  /** Estimated from the sizes where not given. `input` leaves out cached tokens. */
  usage?: { input: number; output: number; cacheRead?: number; cacheWrite?: number };
  /** In dollars, reported with the usage in the Chat format as OpenRouter does. */
  cost?: number;
  headers?: Record<string, string>;
  /** The most characters in one delta. */
  deltaSize?: number;
  /** The pause between stream events. */
  paceMs?: number;
  /** After the first piece of content: drop the socket, end quietly, send an error event, or say no more. */
  fault?: "reset" | "truncate" | "error" | "stall";
}

/** Exactly these bytes, one write for each chunk. */
export interface ScriptedBytes {
  status?: number;
  headers?: Record<string, string>;
  chunks: Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;
}

/** What a script gives for one request. */
export type ScriptedReply = ScriptedAnswer | ScriptedError | ScriptedBytes;

/** `signal` aborts when the client hangs up. */
export type Script = (request: ScriptedRequest, signal: AbortSignal) => ScriptedReply | Promise<ScriptedReply>;

/** What the scripted provider answers, and what it demands. */
export interface ScriptedProviderOptions {
  /** A list is played in order, one reply a request. */
  script: Script | ScriptedReply[];
  /** The keys it accepts. Without the list, it takes any key or none. */
  keys?: string[];
  /** A longer prompt is refused as the vendor would. */
  contextWindow?: number;
  /** A higher cap on the reply is refused. */
  maxOutput?: number;
  /** The models it lists and serves. Without the list, it lists none and serves any name. */
  models?: string[];
  /** Makes it behave as a stricter vendor does. */
  dialect?: DialectName | Partial<Dialect>;
  /** Providers with the same secret accept each other's signatures. By default each has its own. */
  secret?: string;
  /** Set to false in a benchmark, where `requests` would fill the memory. */
  record?: boolean;
}

/** A model provider on loopback, for tests. */
export interface ScriptedProvider {
  /** The origin. It serves every format, each at its vendor's path. */
  readonly url: string;
  /** Valid requests, in order of arrival. */
  readonly requests: ScriptedRequest[];
  /** Why it refused each request that the real service would refuse, and each error that the script threw. */
  readonly rejections: string[];
  /** The `baseUrl` to configure for a format. */
  baseUrl(format: ScriptedRequest["format"]): string;
  close(): Promise<void>;
}
