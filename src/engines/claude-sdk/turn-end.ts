import type { SDKMessage, SDKResultMessage } from "@anthropic-ai/claude-agent-sdk";
import type { ErrorInfo } from "../../contracts/errors.ts";
import type { EventBody } from "../../contracts/events.ts";
import { notice } from "../../contracts/notices.ts";
import type { TurnEnd } from "../engine.ts";
import { compactionFailed, NO_ANSWER } from "../turn-errors.ts";

export type Outcome = Omit<TurnEnd, "checkpoint">;

export const INTERRUPTED: Outcome = { outcome: "interrupted", text: "" };

const TOO_LONG: ErrorInfo = {
  code: "too_large",
  reason: "conversation_too_long",
  message: "The conversation does not fit the model's context window, and could not be compacted",
  remedy: "Edit the last message to be shorter, send /clear, or choose a model with a larger window.",
};

const NOT_SIGNED_IN: ErrorInfo = {
  code: "missing_key",
  reason: "not_signed_in",
  message: "There is no valid Claude login on this machine",
  remedy: "Sign in with Claude Code itself (`claude auth login`), or use a provider with a key.",
};

export function failed(error: ErrorInfo): Outcome {
  return { outcome: "failed", text: "", error };
}

/** Follows the SDK's messages until it is idle, since its result alone calls too much a success. */
export class OutcomeWatch {
  outcome: Outcome = { outcome: "completed", text: "" };
  readonly #emit: (event: EventBody) => void;
  #owesAnswer: boolean;
  /** Why the newest compaction failed, if it did. */
  #compactionFailure: string | undefined;
  /** The text blocks of the main agent's newest reply. */
  #reply = { id: "", texts: [] as string[] };

  constructor(emit: (event: EventBody) => void, owesAnswer = false) {
    this.#emit = emit;
    this.#owesAnswer = owesAnswer;
  }

  take(message: SDKMessage, refusal: ErrorInfo | undefined): void {
    if (message.type === "result") this.outcome = this.#judge(message, refusal);
    if (message.type === "system" && message.subtype === "status" && message.compact_result) {
      const cause = message.compact_error ?? "";
      this.#compactionFailure = message.compact_result === "failed" ? compactionCause(cause) : undefined;
    }
    if (message.type !== "assistant") return;
    const { id, content } = message.message;
    if (content.some(({ type }) => type === "tool_use")) this.#owesAnswer = false;
    if (message.parent_tool_use_id !== null) return;
    if (id !== this.#reply.id) this.#reply = { id, texts: [] };
    for (const block of content) if (block.type === "text") this.#reply.texts.push(block.text);
  }

  /** The SDK joins a reply's text blocks, but all before the last were a first try, or reasoning. */
  #answerIn(text: string): string {
    const { texts } = this.#reply;
    const joined = texts.join("");
    return texts.length > 1 && text.endsWith(joined) ? text.slice(0, -joined.length) + texts.at(-1) : text;
  }

  #judge(result: SDKResultMessage, refusal: ErrorInfo | undefined): Outcome {
    const outcome = outcomeOf(result, refusal);
    const command = result.subtype === "success" && result.local_command;
    if (this.#compactionFailure !== undefined && outcome !== INTERRUPTED) {
      const error = compactionFailed(this.#compactionFailure);
      this.#compactionFailure = undefined;
      if (command === "compact") return failed(error);
      // The SDK goes on with the whole conversation, for as long as that fits.
      this.#emit(notice("compaction_failed", error.message, { params: error.params }));
    }
    if (outcome.outcome !== "completed") return outcome;
    // With no request to the model, it was a command or a hook that dealt with the message.
    if (command || result.num_turns === 0 || outcome.text.trim()) this.#owesAnswer = false;
    return this.#owesAnswer ? failed(NO_ANSWER) : { ...outcome, text: this.#answerIn(outcome.text) };
  }
}

/** Without the SDK's preamble, and the remedy that the gateway puts on a line of its own. */
function compactionCause(error: string): string {
  return (
    error.replace(/^(Error during compaction: )?(API Error: (\d+ )?)?/, "").replace(/\n.*/s, "") || "no summary came"
  );
}

/** The SDK calls a failed request a success, and rewords its error: `refusal` is what the gateway really answered. */
function outcomeOf(result: SDKResultMessage, refusal: ErrorInfo | undefined): Outcome {
  if (result.terminal_reason?.startsWith("aborted")) return INTERRUPTED;
  if (result.terminal_reason === "prompt_too_long") return failed(TOO_LONG);
  if (result.subtype !== "success")
    return failed({ code: "engine", message: result.errors.join("\n") || result.subtype });
  // The SDK's own advice is a command that only its terminal has.
  if (result.is_error && !refusal && result.result.includes("run /login")) return failed(NOT_SIGNED_IN);
  if (result.is_error) {
    const error = refusal ?? { code: "upstream", message: result.result };
    return failed(/^prompt is too long/i.test(error.message) ? TOO_LONG : error);
  }
  return { outcome: "completed", text: result.result, structuredOutput: result.structured_output };
}
