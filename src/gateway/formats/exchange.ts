import type { JsonObject } from "../../contracts/json.ts";
import type { BilledUsage, Dropped, Effort } from "../../contracts/models.ts";

export type HeaderMap = Readonly<Record<string, string | string[] | undefined>>;

export type FailureKind =
  | "rate_limit"
  | "overloaded"
  /** The account's credit or quota is spent: waiting a little does not help. */
  | "quota"
  | "auth"
  | "overflow"
  /** The input fits, but not with this `max_tokens`. */
  | "output_overflow"
  | "not_found"
  | "invalid_request"
  /** A 5xx, a cut stream, or a reply that makes no sense. */
  | "server"
  | "network";

/** `max` is absent where the provider did not name it. `one image`: some image of the request cannot be used. */
export type ModelLimit =
  { of: "vision" | "one image" } | { of: "output"; max: number } | { of: "images" | "tools"; max?: number };

/** A field of the provider's body, by its path with dots. With `value`, only while its JSON is that. */
export interface OmittedField {
  path: string;
  value?: string;
}

/** What went wrong upstream, in terms that are the same for every provider. */
export interface UpstreamFailure {
  kind: FailureKind;
  /** The provider's own words, which may quote a key. */
  message: string;
  status?: number;
  retryAfterMs?: number;
  /** For the overflows, as far as the provider said. */
  inputTokens?: number;
  limitTokens?: number;
  /** What the refusal shows of the model. */
  modelLimit?: ModelLimit;
  /** An Anthropic-format error body, to relay unchanged: the client recovers from some by their wording. */
  relayBody?: string;
}

export interface ExchangeOptions {
  /** The same for every request of a conversation, and not secret. Prompt cache keys derive from it. */
  conversationKey: string;
  /** The client's headers, for `anthropic-beta` and `anthropic-version`. */
  clientHeaders: HeaderMap;
  /** The session's choice, which comes before the model's and the request's. */
  effort?: Effort;
  /** A lower cap than the request's, after an `output_overflow`. */
  maxTokens?: number;
  /** Fields that the provider has refused. */
  omit?: readonly OmittedField[];
  /** For `message_start`, where the provider gives its count only at the end. */
  estimatedInputTokens: number;
  /** A quicker way to the bytes of `wellFormedJson`. */
  serialize?: (body: JsonObject) => Buffer[];
}

/** One request, translated for one model. It can be sent any number of times. */
export interface Exchange {
  url: string;
  /** All but the key. */
  headers: Record<string, string>;
  /** JSON, in pieces. It always asks for a stream. */
  body: readonly Buffer[];
  dropped: Dropped[];
  readReply(): ReplyReader;
  classifyError(status: number, headers: HeaderMap, body: string): UpstreamFailure;
}

/** Turns one upstream 200 reply into Anthropic's event stream. Neither method throws. */
export interface ReplyReader {
  /**
   * The stream text for one upstream read, which may be empty. Nothing is returned before the first content, so that a
   * failure until then can still be retried or answered with its own status.
   */
  push(bytes: Uint8Array): string;
  /** The closing events, or nothing if the reply failed. A reply with no finish sets `failure`. */
  end(): string;
  /** Once set, the reader returns no more text. The caller reports it, as a status or an `error` event. */
  readonly failure: UpstreamFailure | undefined;
  /** The provider has sent its stream's last event. */
  readonly done: boolean;
  /** The counts so far; estimates where the provider gave none. */
  readonly tokens: BilledUsage;
  /** Where the provider reports it. */
  readonly costUsd: number | undefined;
}
