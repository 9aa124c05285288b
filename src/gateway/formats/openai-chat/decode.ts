import type { JsonObject } from "../../../contracts/json.ts";
import type { ResolvedModel } from "../../../providers/resolved.ts";
import { classifyStreamError } from "../errors/classify.ts";
import type { Decoder } from "../format.ts";
import type { StopReason } from "../messages.ts";
import type { PendingCall } from "../repair/call-queue.ts";
import { freshTokens } from "../reply/usage.ts";
import type { ReplyWriter } from "../reply/writer.ts";
import type { CallDelta, Choice, Chunk, ContentPart, Delta, Usage } from "./chunk.ts";
import { addDetail, type Carried } from "./reasoning.ts";

/** Any other reason is a normal end. */
const STOP_REASONS = new Map<string, StopReason>([
  ["tool_calls", "tool_use"],
  ["function_call", "tool_use"],
  ["length", "max_tokens"],
  ["model_length", "max_tokens"],
  ["max_tokens", "max_tokens"],
  ["content_filter", "refusal"],
  ["refusal", "refusal"],
  ["sensitive", "refusal"],
]);
const MAX_DETAIL_CHARS = 16 * 2 ** 20;
const FAILED_FINISH = /error|abort|insufficient_system_resource|malformed/i;

export function createDecoder(writer: ReplyWriter, model: ResolvedModel): Decoder {
  return new ChatDecoder(writer, model.quirks.reasoningCountedApart);
}

class ChatDecoder implements Decoder {
  readonly endsWithDone = true;
  readonly #writer: ReplyWriter;
  readonly #reasoningCountedApart: boolean;
  readonly #callsByIndex = new Map<number, PendingCall>();
  #lastCall: PendingCall | undefined;
  /** Reasoning details that no signature carries yet. */
  #details: JsonObject[] = [];
  #detailChars = 0;
  #refused = false;

  constructor(writer: ReplyWriter, reasoningCountedApart: boolean) {
    this.#writer = writer;
    this.#reasoningCountedApart = reasoningCountedApart;
  }

  event(chunk: Chunk): void {
    const usage = chunk.usage ?? chunk.x_groq?.usage ?? chunk.choices?.[0]?.usage;
    if (usage) this.#usage(usage);
    // Some proxies give the text and the calls of one reply a choice each.
    for (const choice of chunk.choices ?? []) if (choice) this.#choice(choice);
  }

  whole(body: Chunk): void {
    if (!body.choices?.some((choice) => choice?.message)) throw new Error("it is JSON, but not a chat completion");
    let index = 0;
    const choices = body.choices.map((choice) => {
      const tool_calls = choice.message?.tool_calls?.map((call) => ({ ...call, index: index++ }));
      return { ...choice, delta: { ...choice.message, tool_calls }, finish_reason: choice.finish_reason || "stop" };
    });
    this.event({ ...body, choices });
  }

  #choice({ error, delta, message, finish_reason, stop_reason, native_finish_reason }: Choice): void {
    if (error) this.#writer.fail(classifyStreamError({ error }));
    const content = delta ?? message;
    if (content) this.#delta(content);
    if (!finish_reason) return;
    const reasons = [finish_reason, stop_reason, native_finish_reason];
    if (!reasons.some((reason) => typeof reason === "string" && this.#writer.finishesBadly(reason)))
      this.#finish(finish_reason);
  }

  #delta(delta: Delta): void {
    const reasoning = delta.reasoning_content || delta.reasoning;
    if (typeof reasoning === "string") this.#writer.thinking(reasoning);
    if (delta.reasoning_details) this.#reasoningDetails(delta.reasoning_details, !reasoning);
    if (typeof delta.content === "string") this.#text(delta.content);
    else if (delta.content) this.#parts(delta.content, false);
    if (delta.refusal) {
      this.#refused = true;
      this.#text(String(delta.refusal));
    }
    if (delta.tool_calls) for (const call of delta.tool_calls) this.#call(call);
  }

  #reasoningDetails(pieces: JsonObject[], showText: boolean): void {
    for (const piece of pieces) {
      const text = piece.text ?? piece.summary;
      this.#detailChars += 1 + String(text ?? piece.data).length;
      if (this.#detailChars > MAX_DETAIL_CHARS) throw new Error("its reasoning is longer than 16 MB");
      addDetail(this.#details, piece);
      if (showText && typeof text === "string") this.#writer.thinking(text);
    }
  }

  #text(text: string): void {
    if (text === "") return;
    this.#sign();
    this.#writer.text(text);
  }

  #parts(parts: string | ContentPart[], thinking: boolean): void {
    for (const part of typeof parts === "string" ? [{ text: parts }] : parts) {
      if ("thinking" in part && part.thinking) this.#parts(part.thinking, true);
      else if (typeof part.text !== "string") continue;
      else if (thinking) this.#writer.thinking(part.text);
      else this.#text(part.text);
    }
  }

  #call({ index, id, function: called, extra_content }: CallDelta): void {
    const name = String(called?.name ?? "");
    const piece = called?.arguments ?? "";
    const text = typeof piece === "string" ? piece : JSON.stringify(piece);
    let call = typeof index === "number" ? this.#callsByIndex.get(index) : this.#lastCall;
    if (!call || startsAnother(call, id, name)) {
      if (!id && !name && !text) return;
      this.#sign(extra_content);
      call = this.#writer.startCall(id ? String(id) : undefined, name);
      if (typeof index === "number") this.#callsByIndex.set(index, call);
    }
    this.#lastCall = call;
    call.name ||= name;
    if (id) call.id ??= String(id);
    this.#writer.callArguments(call, text);
  }

  /** Ends the thinking block with whatever the provider needs back. */
  #sign(callExtra?: unknown): void {
    if (this.#details.length === 0 && !callExtra) return;
    const carried: Carried = { details: this.#details, callExtra: callExtra ?? undefined };
    this.#details = [];
    this.#writer.signature(JSON.stringify(carried));
  }

  #finish(reason: string): void {
    // Details that trail a plain answer are optional, and a client takes its answer from the last block.
    if (this.#lastCall) this.#sign();
    if (reason === "model_context_window_exceeded") this.#writer.fail({ kind: "overflow", message: reason });
    else if (FAILED_FINISH.test(reason))
      this.#writer.fail({ kind: "server", message: `The model stopped with "${reason}"` });
    else this.#writer.finish(this.#refused ? "refusal" : (STOP_REASONS.get(reason) ?? "end_turn"));
  }

  #usage(usage: Usage): void {
    const details = usage.prompt_tokens_details;
    const cacheRead = details?.cached_tokens || usage.prompt_cache_hit_tokens || usage.cached_tokens || 0;
    const cacheWrite = details?.cache_write_tokens ?? 0;
    const prompt = usage.prompt_tokens ?? Number.NaN;
    const completion = usage.completion_tokens ?? Number.NaN;
    const reasoning = usage.completion_tokens_details?.reasoning_tokens ?? 0;
    const apart = this.#reasoningCountedApart || usage.total_tokens === prompt + completion + reasoning;
    // With the user's own upstream key, `cost` is only the router's fee.
    const upstreamCost = usage.is_byok ? (usage.cost_details?.upstream_inference_cost ?? 0) : 0;
    this.#writer.usage(
      {
        ...(prompt > 0 && { input: freshTokens(prompt, cacheRead + cacheWrite), cacheRead, cacheWrite }),
        output: apart ? completion + reasoning : completion,
      },
      typeof usage.cost === "number" ? usage.cost + upstreamCost : undefined,
    );
  }
}

/**
 * Some providers give every call the same index or none, and some repeat or leave out ids. Calls that nothing
 * tells apart reach the repair stage as one, which splits their arguments.
 */
function startsAnother(call: PendingCall, id: CallDelta["id"], name: string): boolean {
  if (id && call.id !== undefined && String(id) !== call.id) return name !== "";
  return name !== "" && call.name !== "" && name !== call.name;
}
