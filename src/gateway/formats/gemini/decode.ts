import { isJsonObject, type JsonObject } from "../../../contracts/json.ts";
import type { Conversation, Decoder } from "../format.ts";
import type { StopReason } from "../messages.ts";
import type { PendingCall } from "../repair/call-queue.ts";
import { asCount, asObject, asObjects, asString } from "../reply/lenient.ts";
import { freshTokens } from "../reply/usage.ts";
import type { ReplyWriter } from "../reply/writer.ts";
import { PartialArguments } from "./partial-arguments.ts";
import { ON_NEXT_PART, ON_OWN_PART } from "./signature.ts";

/** Any other reason is a mistake of the model's, or a failure that another try may not repeat. */
const STOP_REASONS = new Map<string, StopReason>([
  ["STOP", "end_turn"],
  ["MAX_TOKENS", "max_tokens"],
  ["CONTINUATION", "max_tokens"],
  ["SAFETY", "refusal"],
  ["RECITATION", "refusal"],
  ["LANGUAGE", "refusal"],
  ["BLOCKLIST", "refusal"],
  ["PROHIBITED_CONTENT", "refusal"],
  ["SPII", "refusal"],
  ["IMAGE_SAFETY", "refusal"],
  ["IMAGE_PROHIBITED_CONTENT", "refusal"],
  ["IMAGE_RECITATION", "refusal"],
]);

export class GeminiDecoder implements Decoder {
  readonly #writer: ReplyWriter;
  /** A caller that asked for neither thinking nor tools expects a reply of only text. */
  readonly #signsText: boolean;
  /** A call whose arguments are still coming. */
  #streaming: { call: PendingCall; input: PartialArguments } | undefined;
  #inText = false;
  /** The signature of text that had already started. It follows the text, so as not to split it. */
  #lateSignature: string | undefined;

  constructor(writer: ReplyWriter, { effort, tools }: Conversation) {
    this.#writer = writer;
    this.#signsText = effort !== "none" || tools.length > 0;
  }

  event(chunk: JsonObject): void {
    const candidates = asObjects(chunk.candidates);
    for (const { content } of candidates) for (const part of asObjects(asObject(content).parts)) this.#readPart(part);
    if (isJsonObject(chunk.usageMetadata)) this.#reportUsage(chunk.usageMetadata);
    if (asString(asObject(chunk.promptFeedback).blockReason)) this.#writer.finish("refusal");
    for (const { finishReason } of candidates) {
      const reason = asString(finishReason);
      if (reason && reason !== "FINISH_REASON_UNSPECIFIED" && !this.#writer.finishesBadly(reason)) this.#finish(reason);
    }
  }

  whole(body: JsonObject): void {
    this.event(body);
  }

  #readPart(part: JsonObject): void {
    const signature = asString(part.thoughtSignature);
    const text = asString(part.text) ?? "";
    if (isJsonObject(part.functionCall)) {
      this.#endText();
      if (signature) this.#writer.signature(ON_NEXT_PART + signature);
      this.#readCall(part.functionCall);
    } else if (part.thought === true) {
      this.#endText();
      this.#writer.thinking(text);
      if (signature) this.#writer.signature(ON_OWN_PART + signature);
    } else {
      this.#readText(text, this.#signsText ? signature : undefined);
    }
  }

  #readText(text: string, signature: string | undefined): void {
    if (signature && (this.#inText || text === "")) this.#lateSignature = signature;
    else if (signature) this.#writer.signature(ON_NEXT_PART + signature);
    this.#writer.text(text);
    this.#inText ||= text !== "";
  }

  #endText(): void {
    if (this.#lateSignature) {
      this.#writer.endBlock();
      this.#writer.signature(ON_OWN_PART + this.#lateSignature);
    }
    this.#lateSignature = undefined;
    this.#inText = false;
  }

  #readCall({ id, name, args, partialArgs, willContinue }: JsonObject): void {
    if (!this.#streaming || asString(name)) {
      if (this.#streaming) throw new Error("it starts a tool call inside another");
      const call = this.#writer.startCall(asString(id), asString(name) ?? "");
      this.#streaming = { call, input: new PartialArguments() };
    }
    const { call, input } = this.#streaming;
    for (const piece of asObjects(partialArgs)) input.add(piece);
    if (willContinue === true) return;
    this.#streaming = undefined;
    this.#writer.callArguments(call, JSON.stringify(args ?? input.value));
    this.#writer.endBlock();
  }

  #finish(finishReason: string): void {
    const reason = STOP_REASONS.get(finishReason);
    if (reason === undefined) throw new Error(`the model stopped with ${finishReason.slice(0, 100)}`);
    if (this.#streaming && reason === "end_turn") throw new Error("it ends inside a tool call");
    this.#endText();
    this.#writer.finish(reason);
  }

  #reportUsage(usage: JsonObject): void {
    // Vertex AI sends the object without counts until the end.
    if (usage.promptTokenCount === undefined && usage.candidatesTokenCount === undefined) return;
    const cacheRead = asCount(usage.cachedContentTokenCount);
    const input = freshTokens(asCount(usage.promptTokenCount), cacheRead);
    const output = asCount(usage.candidatesTokenCount) + asCount(usage.thoughtsTokenCount);
    this.#writer.usage({ input, output, cacheRead });
  }
}
