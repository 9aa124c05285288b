import type { JsonObject } from "../../../contracts/json.ts";
import type { UpstreamFailure } from "../exchange.ts";
import type { StopReason } from "../messages.ts";
import type { PendingCall } from "../repair/call-queue.ts";
import type { RelayedFields } from "./message-writer.ts";
import type { UsageMeter } from "./usage.ts";

/** Takes whatever a decoder reports, in whatever order, and makes a valid Anthropic stream of it. Empty text is ignored. */
export interface ReplyWriter {
  readonly relayed: RelayedFields;
  text(text: string): void;
  thinking(text: string): void;
  /** Ends the open thinking block, or an empty new one, with what the encoder will get back as its `signature`. */
  signature(payload: string): void;
  /** The arguments follow through `callArguments`, in any number of pieces and interleaved with other calls'. */
  startCall(id: string | undefined, name: string): PendingCall;
  callArguments(call: PendingCall, text: string): void;
  /** Ends the open block, and lets out the calls that are whole. */
  endBlock(): void;
  /** Starts a block as an Anthropic-format provider sent it. */
  relayBlock(block: JsonObject & { type: string }): void;
  /** Adds a delta of any type to the open block. */
  relayDelta(delta: JsonObject): void;
  relayEvent(payload: JsonObject & { type: string }): void;
  /** `input` leaves out cached tokens and `output` includes reasoning. What is not a number keeps its last value. */
  usage(counts: Parameters<UsageMeter["report"]>[0], costUsd?: unknown): void;
  /** The reply is complete, though usage may follow. `end_turn` becomes `tool_use` if there are calls. */
  finish(reason: StopReason): void;
  /** Takes the provider's own finish reason in place of `finish` if that names a mistake of the model's, such as a loop. */
  finishesBadly(reason: string): boolean;
  /** The first failure counts. */
  fail(failure: UpstreamFailure): void;
}
