import type { JsonObject } from "../../contracts/json.ts";
import type { Effort } from "../../contracts/models.ts";
import type { ResolvedModel } from "../../providers/resolved.ts";
import type { Accepts, Drop } from "./conversation/target.ts";
import type { ExchangeOptions } from "./exchange.ts";
import type {
  Cacheable,
  ContentBlock,
  MessagesRequest,
  RedactedThinkingBlock,
  RequestMessage,
  RequestTool,
  TextBlock,
  ThinkingBlock,
  ToolChoice,
  ToolUseBlock,
} from "./messages.ts";
import type { ReplyWriter } from "./reply/writer.ts";

export type { Accepts, Drop };

/** A wire format. It keeps nothing between requests. */
export interface Format {
  accepts(model: ResolvedModel, request: MessagesRequest): Accepts;
  encode(conversation: Conversation, model: ResolvedModel, options: ExchangeOptions): EncodedRequest;
  createDecoder(writer: ReplyWriter, model: ResolvedModel, conversation: Conversation): Decoder;
}

/** A request in the provider's format, still without its credential. */
export interface EncodedRequest {
  /** Appended to the provider's base URL. It may hold a query. */
  path: string;
  headers?: Record<string, string>;
  /** Asks for a stream. Fields that are `undefined` are left out. */
  body: JsonObject;
}

/** Reports one reply to the writer. It may throw on nonsense, which fails the reply. */
export interface Decoder {
  /** Whether `[DONE]` is the format's last event, and so completes a reply that gave no finish reason. */
  readonly endsWithDone?: boolean;
  /** One event's JSON. A payload with `error`, or of type `error`, has already failed the reply. */
  event(payload: JsonObject): void;
  /** The body of a provider that answered with JSON in place of a stream. */
  whole(body: JsonObject): void;
}

export interface ToolResult extends Cacheable {
  type: "tool_result";
  tool_use_id: string;
  content: ContentBlock[];
  is_error?: boolean;
}

/** Thinking is only ever this model's own, and its `signature` is what the decoder gave the writer, or empty. */
export type AssistantBlock = TextBlock | ThinkingBlock | RedactedThinkingBlock | ToolUseBlock;

export interface AssistantTurn {
  role: "assistant";
  content: AssistantBlock[];
}

export interface UserTurn {
  role: "user";
  /** One for each call of the turn before, in the order of the calls. They come before `content`. */
  results: { call: ToolUseBlock; result: ToolResult }[];
  content: ContentBlock[];
}

export interface SystemTurn {
  role: "system";
  content: ContentBlock[];
  /** Anthropic's settings that hold from this message on. */
  output_config?: RequestMessage["output_config"];
}

export type Turn = UserTurn | AssistantTurn | SystemTurn;

export interface FunctionTool extends RequestTool {
  input_schema: JsonObject;
}

/** A request after the shared pass: ids, names, schemas, media and limits are already what the model takes. */
export interface Conversation {
  /** As the client sent it. */
  request: MessagesRequest;
  system: TextBlock[];
  /** No turn is empty, and no two neighbours are both the user's or both the assistant's. */
  turns: Turn[];
  tools: FunctionTool[];
  /** Tools that Anthropic defines. Empty for other formats. */
  hostedTools: RequestTool[];
  /** Absent when there are no tools. */
  toolChoice: ToolChoice | undefined;
  maxTokens: number;
  /** Those to send; the writer watches for the rest. */
  stopSequences: string[] | undefined;
  sampling: { temperature?: number; top_p?: number; top_k?: number };
  /** `undefined` leaves it to the provider. `nearestEffort` gives the level that the model takes. */
  effort: Effort | undefined;
  /** The JSON Schema of the reply, where the model has structured output. */
  outputSchema: JsonObject | undefined;
  /** For `prompt_cache_key`, where the provider takes one. */
  cacheKey: string | undefined;
  drop: Drop;
}
