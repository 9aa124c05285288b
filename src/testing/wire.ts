import type { IncomingHttpHeaders } from "node:http";
import type { JsonObject } from "../contracts/json.ts";
import type { Dialect } from "./dialects.ts";
import type { Failure } from "./refusal.ts";
import type { ScriptedAnswer, ScriptedCall, ScriptedRequest } from "./script.ts";
import type { Signer } from "./signer.ts";

/** A request as it arrived, and the service that received it. */
export interface Call {
  url: URL;
  headers: IncomingHttpHeaders;
  key: string | undefined;
  body: JsonObject;
  signer: Signer;
  dialect: Dialect;
}

export type ParsedRequest = Pick<
  ScriptedRequest,
  "model" | "system" | "tools" | "messages" | "stream" | "maxTokens" | "stopSequences"
>;

/** A script's answer with nothing left open. */
export interface Completion {
  model: string;
  thinking: string;
  text: string;
  toolCalls: ScriptedCall[];
  stop: ScriptedAnswer["stop"];
  stopSequence: string | undefined;
  cost: number | undefined;
  usage: Required<NonNullable<ScriptedAnswer["usage"]>> & { reasoning: number };
  /** Cuts a text into deltas. */
  split(text: string): string[];
}

/** Stands among a stream's events after each piece of content, where a scripted fault may strike. */
export const CONTENT_SENT = Symbol("content sent");
export type Events = Generator<string | typeof CONTENT_SENT>;

/** One vendor's side of the wire. */
export interface Wire {
  format: ScriptedRequest["format"];
  basePath: string;
  /** Matches the paths at which it generates. */
  endpoint: RegExp;
  key(call: Pick<Call, "url" | "headers">): string | undefined;
  /** Throws a `Refusal` for what the vendor would refuse. */
  read(call: Call): ParsedRequest;
  reply(completion: Completion, call: Call): JsonObject;
  events(completion: Completion, call: Call): Events;
  /** Reports a failure in the middle of a stream. */
  errorEvent(): string;
  failure(failure: Failure, dialect: Dialect): { status: number; body: JsonObject; headers?: Record<string, string> };
}

export function dataEvent(data: JsonObject): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}

export function namedEvent(type: string, data: JsonObject = {}): string {
  return `event: ${type}\n${dataEvent({ type, ...data })}`;
}

export function bearerKey({ headers }: Pick<Call, "headers">): string | undefined {
  return headers.authorization?.match(/^Bearer (.+)$/i)?.[1];
}
