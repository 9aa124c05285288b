import type { JsonObject } from "../../../contracts/json.ts";
import type { BilledUsage } from "../../../contracts/models.ts";
import type { Target } from "../conversation/target.ts";
import type { UpstreamFailure } from "../exchange.ts";
import type { MessagesRequest, StopReason } from "../messages.ts";
import { uniqueId } from "../origin.ts";
import { CallQueue, type PendingCall } from "./calls.ts";
import { BlockEvents, sseEvent } from "./event-stream.ts";
import { asString } from "./lenient.ts";
import { MarkerSearch } from "./marker-search.ts";
import { ThinkTags } from "./think-tags.ts";
import { toAnthropicUsage, UsageMeter } from "./usage.ts";

type ReplyLimits = { request: MessagesRequest; stopSequences: string[] | undefined; maxTokens: number };

/** A relayed reply's own `message_start` and `message_delta`, for the fields that the writer does not know. */
export interface RelayedFields {
  message?: JsonObject & { usage?: JsonObject };
  end?: JsonObject & { delta?: JsonObject; usage?: JsonObject };
}

/** Turns whatever a decoder reports, in whatever order, into a valid Anthropic stream. Empty text is ignored. */
export class ReplyWriter {
  readonly relayed: RelayedFields = {};
  readonly meter: UsageMeter;
  failure: UpstreamFailure | undefined;

  readonly #target: Target;
  readonly #maxTokens: number;
  readonly #blocks = new BlockEvents();
  readonly #calls = new CallQueue((call, json) => this.#writeCall(call, json));
  readonly #issuedIds = new Set<string>();
  readonly #thinkTags: ThinkTags | undefined;
  readonly #stops: MarkerSearch | undefined;
  #reason: StopReason | undefined;
  #started = false;

  constructor(target: Target, { request, stopSequences, maxTokens }: ReplyLimits, estimatedInputTokens: number) {
    this.#target = target;
    this.#maxTokens = maxTokens;
    this.meter = new UsageMeter(estimatedInputTokens);
    if (target.model.quirks.thinkTags && !target.model.claude && !target.relay) {
      this.#thinkTags = new ThinkTags({ text: (text) => this.#visible(text), thinking: (text) => this.thinking(text) });
    }
    const stopsUpstream = target.relay && stopSequences !== undefined;
    if (request.stop_sequences?.length && !stopsUpstream) this.#stops = new MarkerSearch(request.stop_sequences);
  }

  text(text: string): void {
    if (text === "") return;
    if (this.#thinkTags) this.#thinkTags.push(text);
    else this.#visible(text);
  }

  thinking(text: string): void {
    if (text === "" || this.#closed) return;
    if (this.#blocks.open !== "thinking") this.#start({ type: "thinking", thinking: "", signature: "" });
    this.meter.outputChars += text.length;
    this.#blocks.delta("thinking_delta", text);
  }

  /** Ends the open thinking block, or an empty new one, with what the encoder will get back as its `signature`. */
  signature(payload: string): void {
    if (this.#closed) return;
    if (this.#blocks.open !== "thinking") this.#start({ type: "thinking", thinking: "", signature: "" });
    this.#stop(payload);
  }

  /** The arguments follow through `callArguments`, in any number of pieces and interleaved with other calls'. */
  startCall(id: string | undefined, name: string): PendingCall {
    this.endBlock();
    return this.#calls.start(id, name);
  }

  callArguments(call: PendingCall, text: string): void {
    this.meter.outputChars += text.length;
    this.#calls.append(call, text);
  }

  /** Ends the open block, and lets out the calls that are whole. */
  endBlock(): void {
    this.#thinkTags?.flush();
    this.#stop();
    this.#calls.releaseWhole();
  }

  /** Starts a block as an Anthropic-format provider sent it. */
  relayBlock(block: JsonObject & { type: string }): void {
    this.endBlock();
    if (this.#closed) return;
    const redacted = block.type === "redacted_thinking";
    this.#start(redacted ? { ...block, data: this.#target.origin.sign(String(block.data)) } : block);
  }

  /** Adds a delta of any type to the open block. */
  relayDelta(delta: JsonObject): void {
    const { open } = this.#blocks;
    if (this.#closed || !open) return;
    if (delta.type === "input_json_delta" && (open === "text" || open === "thinking")) {
      throw new Error("it holds tool arguments outside a call");
    }
    this.#blocks.otherDelta(delta);
  }

  relayEvent(payload: JsonObject & { type: string }): void {
    if (this.#closed) return;
    this.#blocks.hasContent = true;
    this.#blocks.event(payload);
  }

  /** `input` leaves out cached tokens and `output` includes reasoning. What is not a number keeps its last value. */
  usage(counts: Partial<Record<keyof BilledUsage, unknown>>, costUsd?: unknown): void {
    this.meter.report(counts);
    if (typeof costUsd === "number" && costUsd >= 0) this.meter.costUsd = costUsd;
  }

  /** The reply is complete, though usage may follow. `end_turn` becomes `tool_use` if there are calls. */
  finish(reason: StopReason): void {
    if (this.#reason === undefined || this.#reason === "end_turn" || this.#reason === "tool_use") this.#reason = reason;
  }

  /** The first failure counts. */
  fail(failure: UpstreamFailure): void {
    this.failure ??= failure;
  }

  /** The events since the last call; none before the first content, nor for a reply that failed by then. */
  take(): string {
    if (this.#started) return this.#blocks.take();
    if (this.failure || !this.#blocks.hasContent) return "";
    this.#started = true;
    return this.#messageStart() + this.#blocks.take();
  }

  /** The closing events. Throws for a reply that is cut or malformed. */
  end(): string {
    const reason = this.#stopReason();
    const { end } = this.relayed;
    const stop_sequence = this.#stops?.found?.marker ?? end?.delta?.stop_sequence ?? null;
    this.#blocks.event({
      ...end,
      type: "message_delta",
      delta: { ...end?.delta, stop_reason: reason, stop_sequence },
      usage: { ...end?.usage, ...toAnthropicUsage(this.meter.tokens) },
    });
    this.#blocks.event({ type: "message_stop" });
    this.#blocks.hasContent = true;
    return this.take();
  }

  get #closed(): boolean {
    return this.failure !== undefined || this.#stops?.found !== undefined;
  }

  #stopReason(): StopReason {
    this.endBlock();
    if (this.#stops?.found) return "stop_sequence";
    const reason = this.#reason;
    if (reason === undefined) throw new Error("it ended before the model had finished");
    const normal = reason === "end_turn" || reason === "tool_use";
    // Some servers report a normal finish for a call that the cap cut.
    const cut = this.#calls.settle(!normal || this.meter.reported.output >= this.#maxTokens);
    if (!normal) return reason;
    if (cut) return "max_tokens";
    if (this.#issuedIds.size > 0) return "tool_use";
    if (reason === "tool_use" && !this.#blocks.hasContent) throw new Error("it announces a tool call but holds none");
    return "end_turn";
  }

  #visible(piece: string): void {
    if (this.#closed) return;
    this.meter.outputChars += piece.length;
    if (this.#blocks.open !== "text") this.#calls.releaseWhole();
    this.#writeText(this.#stops ? this.#stops.push(piece) : piece);
  }

  #writeText(text: string): void {
    if (text === "") return;
    if (this.#blocks.open !== "text") {
      this.#stopBlock("");
      this.#blocks.start({ type: "text", text: "" });
    }
    this.#blocks.delta("text_delta", text);
  }

  #start(block: JsonObject & { type: string }): void {
    this.#stop();
    this.#calls.releaseWhole();
    this.#blocks.start(block);
  }

  #stop(signature = ""): void {
    if (this.failure) return;
    if (signature === "") this.#writeText(this.#stops?.flush() ?? "");
    this.#stopBlock(signature);
  }

  #stopBlock(payload: string): void {
    const signature = this.#blocks.open === "thinking" ? this.#target.origin.sign(payload) : "";
    if (signature !== "") this.#blocks.delta("signature_delta", signature);
    this.#blocks.stop();
  }

  #writeCall(call: PendingCall, json: string): void {
    if (this.#closed) return;
    this.#stop();
    const id = this.#target.callIds.toClient(call.id, this.#issuedIds);
    this.#issuedIds.add(id);
    this.#blocks.toolUse({ ...call.fields, id, name: this.#target.toolNames.toClient(call.name) }, json);
  }

  #messageStart(): string {
    const { message } = this.relayed;
    const { origin, betas, model } = this.#target;
    return sseEvent({
      type: "message_start",
      message: {
        model: model.id,
        ...message,
        // The client merges turns that share an id, and only Anthropic is known never to repeat one.
        id: origin.native && betas && /^[\w-]+$/.test(asString(message?.id) ?? "") ? message?.id : uniqueId("msg"),
        type: "message",
        role: "assistant",
        content: [],
        stop_reason: null,
        stop_sequence: null,
        usage: { ...message?.usage, ...toAnthropicUsage({ ...this.meter.tokens, output: 0 }) },
      },
    });
  }
}
