import type { JsonObject } from "../../../contracts/json.ts";
import { classifyStreamError } from "../errors/classify.ts";
import type { Conversation, Decoder } from "../format.ts";
import type { StopReason } from "../messages.ts";
import { asCount, asObject, asObjects, asString } from "../reply/lenient.ts";
import { freshTokens } from "../reply/usage.ts";
import type { ReplyWriter } from "../reply/writer.ts";
import { type CarriedItem, writeCarried } from "./carried.ts";
import { outputCap } from "./encode.ts";
import { type Item, ItemIndex } from "./items.ts";

const COST_TICKS_PER_DOLLAR = 1e10;

export class ResponsesDecoder implements Decoder {
  readonly #writer: ReplyWriter;
  readonly #outputCap: number;
  readonly #offersTools: boolean;
  readonly #items = new ItemIndex();
  /** The item that started last. */
  #current: Item | undefined;
  /** The ids of reasoning that was signed without its encrypted content. */
  readonly #awaited = new Set<unknown>();
  #hasCall = false;
  #refused = false;

  constructor(writer: ReplyWriter, conversation: Conversation) {
    this.#writer = writer;
    this.#outputCap = outputCap(conversation);
    this.#offersTools = conversation.tools.length > 0;
  }

  event(event: JsonObject): void {
    switch (event.type) {
      case "response.output_text.delta":
        this.#write(this.#itemOf("message", event), event.delta);
        break;
      case "response.refusal.delta":
        this.#write(this.#itemOf("message", event), event.delta);
        this.#refused = true;
        break;
      case "response.reasoning_summary_text.delta":
        this.#write(this.#itemOf("reasoning", event), event.delta);
        break;
      case "response.reasoning_text.delta": {
        const item = this.#itemOf("reasoning", event);
        item.raw = true;
        this.#write(item, event.delta);
        break;
      }
      case "response.reasoning_summary_part.added":
        if (this.#itemOf("reasoning", event).written > 0) this.#writer.thinking("\n\n");
        break;
      case "response.function_call_arguments.delta":
        this.#write(this.#itemOf("function_call", event), event.delta);
        break;
      case "response.function_call_arguments.done":
        this.#completeCall(this.#itemOf("function_call", event), event);
        break;
      case "response.output_item.added":
        this.#start(event, asObject(event.item));
        break;
      case "response.output_item.done":
        this.#complete(event, asObject(event.item));
        break;
      case "response.completed":
      case "response.incomplete":
      case "response.failed":
        this.whole({ status: event.type.slice("response.".length), ...asObject(event.response) });
    }
  }

  whole(response: JsonObject): void {
    this.#reportUsage(asObject(response.usage));
    if (response.error || (response.status !== "completed" && response.status !== "incomplete")) {
      this.#writer.fail(classifyStreamError(response.error));
      return;
    }
    const streamed = !this.#items.isEmpty;
    for (const [output_index, fields] of asObjects(response.output).entries()) {
      if (streamed) this.#completeCall(this.#items.find("function_call", {}, fields), fields);
      else this.#complete({ output_index }, fields);
    }
    this.#sign(undefined);
    this.#signLate(asObjects(response.output));
    this.#current = undefined;
    const why = asString(asObject(response.incomplete_details).reason);
    if (!why || !this.#writer.finishesBadly(why)) this.#writer.finish(this.#stopReason(response));
  }

  #itemOf(type: string, event: JsonObject): Item {
    const fields = { type, id: event.item_id };
    return this.#items.find(type, event, fields) ?? this.#start(event, fields);
  }

  #start(event: JsonObject, fields: JsonObject): Item {
    const item: Item = { type: asString(fields.type) ?? "", id: asString(fields.id), written: 0 };
    this.#sign({ type: item.type, id: item.id, phase: asString(fields.phase) });
    this.#items.add(item, event, fields);
    this.#current = item;
    if (item.type === "function_call") {
      item.call = this.#writer.startCall(asString(fields.call_id), asString(fields.name) ?? "");
      this.#hasCall = true;
    }
    return item;
  }

  #write(item: Item, piece: unknown): void {
    if (typeof piece !== "string") return;
    item.written += piece.length;
    if (item.call) this.#writer.callArguments(item.call, piece);
    else if (item.type === "message") this.#writer.text(piece);
    else this.#writer.thinking(piece);
  }

  /** Writes whatever the deltas left out. Some servers send this only after later items have started. */
  #complete(event: JsonObject, fields: JsonObject): void {
    const item = this.#items.find(asString(fields.type) ?? "", event, fields) ?? this.#start(event, fields);
    const content = asObjects(fields.content);
    if (item.type === "reasoning") {
      item.encrypted = asString(fields.encrypted_content);
      item.id = asString(fields.id);
      item.raw ||= content.length > 0;
      if (item.written === 0) this.#write(item, textOf(content) || textOf(asObjects(fields.summary)));
      return;
    }
    if (item.type === "message") this.#write(item, textOf(content).slice(item.written));
    if (content.some(({ type }) => type === "refusal")) this.#refused = true;
    this.#completeCall(item, fields);
    if (item === this.#current) this.#writer.endBlock();
  }

  #completeCall(item: Item | undefined, fields: JsonObject): void {
    if (!item?.call) return;
    const { call } = item;
    call.id ??= asString(fields.call_id);
    call.name ||= asString(fields.name) ?? "";
    const json = asString(fields.arguments);
    if (json?.startsWith(call.arguments)) this.#write(item, json.slice(call.arguments.length));
  }

  /** Reasoning is signed only once the item after it is known, so that one signature carries both. */
  #sign(next: CarriedItem | undefined): void {
    const item = this.#current;
    if (item?.encrypted || (item?.raw && item.written > 0)) {
      this.#writer.signature(writeCarried({ reasoning: { id: item.id, encrypted: item.encrypted }, next }));
    } else if (next && this.#offersTools) {
      // These matter only in a tool loop, and a caller without tools may expect the text in the first block.
      const awaited = item?.type === "reasoning" && item.id ? { id: item.id, next } : undefined;
      const phased = next.phase ? { type: next.type, phase: next.phase } : undefined;
      if (awaited) this.#awaited.add(awaited.id);
      if (awaited || phased) this.#writer.signature(writeCarried({ next: phased, awaited }));
    }
  }

  /** Azure may send encrypted content only at the end. An answer stays the last block, where clients look for it. */
  #signLate(output: JsonObject[]): void {
    const found = output.filter(({ id, encrypted_content }) => this.#awaited.has(id) && asString(encrypted_content));
    if (found.length === 0 || !this.#hasCall) return;
    const late = Object.fromEntries(found.map(({ id, encrypted_content }) => [id, encrypted_content]));
    this.#writer.signature(writeCarried({ late }));
  }

  #stopReason({ status, incomplete_details, usage }: JsonObject): StopReason {
    if (this.#refused || asObject(incomplete_details).reason === "content_filter") return "refusal";
    // llama.cpp calls a reply completed even when the cap cut it.
    const atCap = !this.#hasCall && asObject(usage).output_tokens === this.#outputCap;
    return status === "incomplete" || atCap ? "max_tokens" : "end_turn";
  }

  #reportUsage(usage: JsonObject): void {
    const details = asObject(usage.input_tokens_details);
    const cacheRead = asCount(details.cached_tokens);
    const cacheWrite = asCount(details.cache_write_tokens);
    const input = freshTokens(asCount(usage.input_tokens), cacheRead + cacheWrite);
    const ticks = usage.cost_in_usd_ticks;
    const cost = typeof ticks === "number" ? ticks / COST_TICKS_PER_DOLLAR : usage.cost;
    this.#writer.usage({ input, output: usage.output_tokens, cacheRead, cacheWrite }, cost);
  }
}

function textOf(parts: JsonObject[]): string {
  return parts.map((part) => asString(part.text) ?? asString(part.refusal) ?? "").join("");
}
