import type { JsonObject } from "../../../contracts/json.ts";
import type { Target } from "../conversation/target.ts";
import type { UpstreamFailure } from "../exchange.ts";
import type { MessagesRequest, StopReason } from "../messages.ts";
import { uniqueId } from "../origin.ts";
import type { PendingCall } from "../repair/call-queue.ts";
import { BlockEvents, sseEvent } from "./event-stream.ts";
import { asString } from "./lenient.ts";
import { MarkerSearch } from "./marker-search.ts";
import { toAnthropicUsage, UsageMeter } from "./usage.ts";

type ReplyLimits = { request: MessagesRequest; stopSequences: string[] | undefined };

/** A relayed reply's own `message_start` and `message_delta`, for the fields that the writer does not know. */
export interface RelayedFields {
  message?: JsonObject & { usage?: JsonObject };
  end?: JsonObject & { delta?: JsonObject; usage?: JsonObject };
}

/** Writes a repaired reply as a valid Anthropic stream. Empty text is ignored. */
export class MessageWriter {
  readonly relayed: RelayedFields = {};
  readonly meter: UsageMeter;
  failure: UpstreamFailure | undefined;

  readonly #target: Target;
  readonly #blocks: BlockEvents;
  readonly #issuedIds = new Set<string>();
  readonly #stops: MarkerSearch | undefined;
  /** It goes on with a message that an earlier reply began. */
  readonly #resumes: boolean;
  /** A relayed text block that waits for its first text, since all of that may turn out to be a call. */
  #nextText: (JsonObject & { type: string }) | undefined;
  #started = false;

  constructor(
    target: Target,
    { request, stopSequences }: ReplyLimits,
    estimatedInputTokens: number,
    resumeAt?: number,
  ) {
    this.#target = target;
    this.#blocks = new BlockEvents(resumeAt);
    this.#resumes = resumeAt !== undefined;
    this.meter = new UsageMeter(estimatedInputTokens);
    const stopsUpstream = target.relay && stopSequences !== undefined;
    if (request.stop_sequences?.length && !stopsUpstream) this.#stops = new MarkerSearch(request.stop_sequences);
  }

  /** The type of the block that is open. */
  get open(): string | undefined {
    return this.#blocks.open;
  }

  get calls(): number {
    return this.#issuedIds.size;
  }

  /** A stop sequence has ended the reply. */
  get stopped(): boolean {
    return this.#stops?.found !== undefined;
  }

  /** How many blocks the client has, if it has any of this reply's. */
  get blocksSent(): number | undefined {
    return this.#started ? this.#blocks.count : undefined;
  }

  text(text: string): void {
    if (text !== "" && !this.#closed) this.#writeText(this.#stops ? this.#stops.push(text) : text);
  }

  thinking(text: string): void {
    if (text === "" || this.#dropsThinking) return;
    if (this.open !== "thinking") this.#start({ type: "thinking", thinking: "", signature: "" });
    this.#blocks.delta("thinking_delta", text);
  }

  signature(payload: string): void {
    if (this.#dropsThinking) return;
    if (this.open !== "thinking") this.#start({ type: "thinking", thinking: "", signature: "" });
    this.endBlock(payload);
  }

  /** `json` is the text of an object, and the name is the client's. */
  call({ id: providerId, name, fields }: Omit<PendingCall, "arguments">, json: string): void {
    if (this.#closed) return;
    this.endBlock();
    const id = this.#target.callIds.toClient(providerId, this.#issuedIds);
    this.#issuedIds.add(id);
    this.#blocks.toolUse({ ...fields, id, name }, json);
  }

  /** Text of the gateway's own, in a block of its own. */
  note(text: string): void {
    this.#start({ type: "text", text: "" });
    this.#blocks.delta("text_delta", text);
  }

  endBlock(signature = ""): void {
    if (this.failure) return;
    if (signature === "") this.#writeText(this.#stops?.flush() ?? "");
    this.#stopBlock(signature);
  }

  /** With `onceFilled`, a text block starts only when it gets text. */
  relayBlock(block: JsonObject & { type: string }, onceFilled: boolean): void {
    const redacted = block.type === "redacted_thinking";
    if (redacted || block.type === "thinking" ? this.#dropsThinking : this.#closed) return;
    if (onceFilled) this.#nextText = block;
    else this.#start(redacted ? { ...block, data: this.#target.origin.sign(String(block.data)) } : block);
  }

  relayDelta(delta: JsonObject): void {
    if (this.#closed) return;
    if (!this.open && this.#nextText) this.#startText();
    const { open } = this;
    if (!open) return;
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

  /** The events since the last call; none before the first content, nor for a reply that failed by then. */
  take(): string {
    if (this.#started) return this.#blocks.take();
    if (this.failure || !this.#blocks.hasContent) return "";
    this.#started = true;
    return (this.#resumes ? "" : this.#messageStart()) + this.#blocks.take();
  }

  /** The events that leave the message ready for another reply to go on with. What has not left yet never does. */
  pause(): string {
    this.endBlock();
    return this.#started ? this.#blocks.take() : "";
  }

  /** The closing events. */
  end(reason: StopReason): string {
    this.endBlock();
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
    return this.failure !== undefined || this.stopped;
  }

  /** Claude binds thinking to the request that it answers, and the client never sees that of a second reply. */
  get #dropsThinking(): boolean {
    return this.#closed || (this.#resumes && this.#target.origin.native);
  }

  #writeText(text: string): void {
    if (text === "") return;
    if (this.open !== "text") this.#startText();
    this.#blocks.delta("text_delta", text);
  }

  #startText(): void {
    this.#stopBlock("");
    this.#blocks.start(this.#nextText ?? { type: "text", text: "" });
    this.#nextText = undefined;
  }

  #start(block: JsonObject & { type: string }): void {
    this.endBlock();
    this.#blocks.start(block);
  }

  #stopBlock(payload: string): void {
    const signature = this.#blocks.open === "thinking" ? this.#target.origin.sign(payload) : "";
    if (signature !== "") this.#blocks.delta("signature_delta", signature);
    this.#blocks.stop();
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
