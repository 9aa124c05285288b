import type { JsonObject } from "../../../contracts/json.ts";
import type { FaultKind, Repair } from "../../../contracts/repairs.ts";
import type { Target } from "../conversation/target.ts";
import type { Mistake, ReadOptions, UpstreamFailure } from "../exchange.ts";
import type { Conversation } from "../format.ts";
import type { MessagesRequest, StopReason } from "../messages.ts";
import type { MessageWriter, RelayedFields } from "../reply/message-writer.ts";
import type { ReplyWriter } from "../reply/writer.ts";
import { CallQueue, type PendingCall } from "./call-queue.ts";
import { CallWriter } from "./call-writer.ts";
import { fromFirstMarkup } from "./markup-scanner.ts";
import { abridge, noteOn, reportedMistake, toFailure } from "./mistakes.ts";
import { inputOf, OfferedTools } from "./offered-tools.ts";
import { loopAtEnd } from "./repeats.ts";
import { bareCallIn, isQuoted, judgeMarkup, someInput } from "./text-calls.ts";
import { TextFilter } from "./text-filter.ts";
import { ThinkTags } from "./think-tags.ts";

/** Their hosts never leave a call in the text, so markup there is always meant as text. */
const NATIVE_CALLS = /claude|gemini|(?:^|[/.:_-])(?:(?:chat)?gpt(?![-_]?oss|q)|o[134](?:$|-)|codex)/i;
const MAX_REPAIRS = 32;
const MAX_REPLY_CHARS = 64 * 2 ** 20;
/** Text that is longer than this, with no closing tag yet, is no reasoning. */
const MAX_THOUGHT_CHARS = 2 ** 20;
/** A stream that is still repeating itself after so many rounds, and so much text besides, is dropped. */
const RUNAWAY = [60, 6000] as const;
/** So much of it was no answer that the output cap cut short. */
const LOOPED_TO_CAP = [48, 256] as const;

/**
 * The one stage between the decoders and the writer. It repairs a reply where the meaning is certain, and otherwise
 * ends it with a mistake that the model can be told. A sound reply passes unchanged.
 */
export class RepairStage implements ReplyWriter {
  readonly repairs: Repair[] = [];
  /** The rest of the reply is not worth reading. */
  abandoned = false;
  readonly #writer: MessageWriter;
  readonly #target: Target;
  readonly #request: MessagesRequest;
  readonly #maxTokens: number;
  readonly #options: ReadOptions;
  readonly #tools: OfferedTools;
  readonly #takesTextCalls: boolean;
  readonly #text: TextFilter;
  readonly #thinkTags: ThinkTags | undefined;
  readonly #callWriter: CallWriter;
  readonly #calls: CallQueue;
  #reason: StopReason | undefined;
  #mistake: Omit<Mistake, "said"> | undefined;
  #hasOtherContent = false;

  constructor(writer: MessageWriter, target: Target, { request, maxTokens }: Conversation, options: ReadOptions) {
    const { model } = target;
    this.#writer = writer;
    this.#target = target;
    this.#request = request;
    this.#maxTokens = maxTokens;
    this.#options = options;
    this.#tools = new OfferedTools(request, target.toolNames);
    this.#takesTextCalls = this.#tools.any && !model.claude && !NATIVE_CALLS.test(model.baseId);
    this.#text = new TextFilter(writer, { markup: this.#takesTextCalls || !!options.summary, repeats: !model.claude });
    this.#callWriter = new CallWriter(writer, this.#tools, target, (kind, sent) => this.#note(kind, sent));
    this.#calls = new CallQueue(this.#callWriter);
    if (model.quirks.thinkTags && !model.claude && !target.relay) this.#thinkTags = this.#watchThinkTags();
  }

  get relayed(): RelayedFields {
    return this.#writer.relayed;
  }

  text(text: string): void {
    if (text === "") return;
    this.#beginBlock("text", text);
    if (this.#thinkTags) this.#thinkTags.push(text);
    else this.#text.text(text);
  }

  thinking(text: string): void {
    if (text === "") return;
    this.#beginBlock("thinking", text);
    this.#thinkTags?.release();
    this.#text.thinking(text);
  }

  signature(payload: string): void {
    this.#beginBlock("thinking", "");
    this.#thinkTags?.release();
    this.#text.flush();
    this.#writer.signature(payload);
  }

  startCall(id: string | undefined, name: string): PendingCall {
    this.#thinkTags?.flush();
    this.#text.flushAll();
    this.endBlock();
    return this.#calls.start(id, name);
  }

  callArguments(call: PendingCall, text: string): void {
    this.#writer.meter.outputChars += this.#calls.append(call, text);
  }

  endBlock(): void {
    this.#thinkTags?.flush();
    if (this.#calls.started > 0) this.#text.flushAll();
    else if (!this.#text.loop(...LOOPED_TO_CAP)) this.#text.flush();
    this.#writer.endBlock();
    this.#releaseCalls();
  }

  relayBlock(block: JsonObject & { type: string }): void {
    const isOther = !["text", "thinking", "redacted_thinking"].includes(block.type);
    if (isOther) this.#text.flushAll();
    this.#hasOtherContent ||= isOther;
    this.endBlock();
    this.#writer.relayBlock(block, block.type === "text" && this.#takesTextCalls);
  }

  relayDelta(delta: JsonObject): void {
    this.#writer.relayDelta(delta);
  }

  relayEvent(payload: JsonObject & { type: string }): void {
    this.#writer.relayEvent(payload);
  }

  usage(...[counts, costUsd]: Parameters<ReplyWriter["usage"]>): void {
    this.#writer.meter.report(counts);
    if (typeof costUsd === "number" && costUsd >= 0) this.#writer.meter.costUsd = costUsd;
  }

  finish(reason: StopReason): void {
    if (this.#reason === undefined || this.#reason === "end_turn" || this.#reason === "tool_use") this.#reason = reason;
  }

  finishesBadly(words: string): boolean {
    const kind = reportedMistake(words);
    if (!kind) return false;
    this.#mistake ??= { kind, sent: "", reported: words };
    this.#reason = "end_turn";
    return true;
  }

  fail(failure: UpstreamFailure): void {
    if (this.finishesBadly(failure.message)) this.abandoned = true;
    else this.#writer.failure ??= failure;
  }

  /** The events for all that one read brought. */
  take(done: boolean): string {
    // A reply that came whole is judged before any of it leaves.
    if (done && this.#writer.blocksSent === undefined) return "";
    if (!this.#options.whole || this.#writer.meter.outputChars > MAX_THOUGHT_CHARS) this.#thinkTags?.release();
    const loop = done || this.#reason ? undefined : this.#text.loop(...RUNAWAY);
    if (loop !== undefined) {
      this.#mistake = { kind: "repetition", sent: loop };
      this.#reason = "end_turn";
      this.abandoned = true;
    }
    return this.#writer.take();
  }

  /** The closing events. `done`: the stream was not cut, but had its last event. Throws for one that was. */
  end(done: boolean): string {
    const writer = this.#writer;
    const atCap = writer.meter.reported.output >= this.#maxTokens;
    if (this.#reason === undefined && done) {
      this.#note("no_finish_reason", "");
      this.#reason = atCap ? "max_tokens" : "end_turn";
    }
    const loop = this.#reason === "max_tokens" ? this.#loopAtCap() : undefined;
    if (loop !== undefined) this.#mistake ??= { kind: "repetition", sent: loop };
    if (this.#mistake?.kind !== "repetition") {
      this.#thinkTags?.flush();
      this.#text.flush();
    }
    if (writer.stopped) return writer.end("stop_sequence");
    const reason = this.#reason;
    if (reason === undefined) throw new Error("it ended before the model had finished");
    const normal = reason === "end_turn" || reason === "tool_use";
    const hadMarkup = this.#mistake === undefined && this.#settleText(normal);
    // Some servers report a normal finish for a call that the cap cut.
    const cut = this.#settleCalls(!normal || atCap) || (hadMarkup && atCap && writer.calls === 0);
    if (normal && !cut) this.#checkAnswer(reason);
    const mistake = cut ? undefined : this.#mistake;
    if (mistake && writer.calls === 0) return this.#reject(mistake);
    if (mistake) {
      this.#note(mistake.kind, mistake.sent, "told");
      writer.note(noteOn(mistake.kind));
    } else if (!normal || cut) return writer.end(normal ? "max_tokens" : reason);
    return writer.end(writer.calls > 0 ? "tool_use" : "end_turn");
  }

  #watchThinkTags(): ThinkTags {
    const text = this.#text;
    return new ThinkTags({
      text: (piece) => text.text(piece),
      thinking: (piece) => text.thinking(piece),
      expectsLoneTag: () => !!this.#options.startsInThought && text.thought === "",
      mayQuote: (tag) => someInput(this.#request.messages, (input) => input.includes(tag)),
      loneTag: (thought) => {
        this.#note("think_tag", thought);
        // What has gone on as text cannot be taken back, but the answer gets a block of its own.
        text.flushAll();
        text.said = "";
        this.#writer.endBlock();
      },
    });
  }

  #loopAtCap(): string | undefined {
    this.#thinkTags?.release();
    const { said, thought } = this.#text;
    return this.#target.model.claude ? undefined : loopAtEnd(said.trim() === "" ? thought : said, ...LOOPED_TO_CAP);
  }

  #beginBlock(type: "text" | "thinking", text: string): void {
    this.#writer.meter.outputChars += text.length;
    if (this.#writer.meter.outputChars > MAX_REPLY_CHARS) throw new Error("it is longer than 64 MB");
    if (this.#calls.started > 0 && this.#writer.open !== type) this.#releaseCalls();
  }

  #releaseCalls(): void {
    if (!this.#options.summary) this.#calls.releaseWhole();
  }

  /** Takes calls from the markup that the reply ends with, or else lets it out as text. Returns whether it held calls. */
  #settleText(normal: boolean): boolean {
    const text = this.#text;
    const held = text.takeMarkup();
    const inThought = this.#takesTextCalls && text.said.trim() === "" && normal;
    const markup = inThought ? fromFirstMarkup(text.thought) : held;
    const mayCall = markup !== "" && this.#calls.started === 0 && (normal || this.#reason === "max_tokens");
    const verdict = mayCall ? judgeMarkup(markup) : undefined;
    const sources = verdict?.kind === "sound" ? verdict.calls.map(({ source }) => source) : [markup];
    const isText =
      !verdict ||
      verdict.kind === "prose" ||
      this.#request.stop_sequences?.some((stop) => markup.includes(stop)) ||
      (!this.#options.summary && sources.some((source) => isQuoted(source, this.#request.messages)));
    if (isText) {
      this.#writer.text(held);
      return false;
    }
    if (verdict.kind === "sound" && !inThought) {
      this.#writer.thinking(verdict.thinking);
      this.#writer.text(verdict.text);
      if (verdict.calls.length === 0) {
        text.said = text.said.slice(0, -held.length) + verdict.text;
        this.#note("template_tags", markup);
      }
    }
    if (verdict.kind === "sound" && verdict.calls.length === 0) return false;
    if (this.#options.summary) this.#checkSummary(markup);
    if (this.#options.summary || !normal) return true;
    const calls =
      verdict.kind === "sound" ? verdict.calls.map((call) => [call, this.#tools.find(call.name)] as const) : [];
    if (calls.length === 0 || calls.some(([, tool]) => !tool))
      this.#mistake = { kind: "unreadable_call", sent: markup };
    else this.#note("text_call", markup);
    for (const [call, tool] of calls) {
      if (!tool || this.#mistake) break;
      this.#callWriter.release({ id: undefined, name: tool.name }, inputOf(call, tool), undefined, true);
    }
    return true;
  }

  /** Returns whether a call was cut, and so left out. */
  #settleCalls(stoppedShort: boolean): boolean {
    if (this.#options.summary) {
      if (this.#calls.started > 0) this.#checkSummary("");
      return false;
    }
    const [call] = this.#calls.settle(stoppedShort);
    if (!call || stoppedShort) return call !== undefined;
    this.#mistake ??= {
      kind: call.name ? "broken_json" : "nameless_call",
      sent: `${call.name} ${call.arguments}`.trim(),
    };
    return false;
  }

  /** A call has no place in a summary. It is left out where the summary before it is whole. */
  #checkSummary(sent: string): void {
    if (this.#text.said.includes("</summary>")) this.#note("bad_summary", sent);
    else this.#mistake = { kind: "bad_summary", sent };
  }

  /** A reply that ends as usual must hold a call or an answer. */
  #checkAnswer(reason: StopReason): void {
    if (this.#mistake || this.#writer.calls > 0 || this.#hasOtherContent) return;
    const { said, thought } = this.#text;
    const { stop_sequences, messages, output_config } = this.#request;
    const bare = this.#takesTextCalls && !output_config?.format ? bareCallIn(said) : undefined;
    if (reason === "tool_use" && this.#tools.any && !this.#options.summary) {
      this.#mistake = { kind: "dropped_call", sent: said };
    } else if (bare && this.#tools.find(bare) && !someInput(messages, (input) => input.includes(said.trim()))) {
      this.#mistake = { kind: "unreadable_call", sent: said };
    } else if (said.trim() === "" && !stop_sequences?.length && messages.at(-1)?.role !== "assistant") {
      this.#mistake = { kind: "blank_reply", sent: thought };
    }
  }

  #reject({ kind, sent, reported }: Omit<Mistake, "said">): string {
    const { said } = this.#text;
    const isCall = kind === "broken_json" || kind === "nameless_call" || (kind === "unreadable_call" && said === "");
    const shown = kind === "repetition" && said !== "" ? said : sent;
    const events = this.#writer.pause();
    this.#writer.failure = toFailure({ kind, sent: shown, said: isCall ? `${said}\n${sent}` : said, reported });
    return events;
  }

  #note(kind: FaultKind, sent: string, action: Repair["action"] = "repaired"): void {
    if (this.repairs.length < MAX_REPAIRS) this.repairs.push({ kind, action, sent: abridge(sent) });
  }
}
