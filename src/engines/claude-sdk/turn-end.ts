import type { SDKResultMessage } from "@anthropic-ai/claude-agent-sdk";
import type { ErrorInfo } from "../../contracts/errors.ts";
import type { TurnEnd } from "../engine.ts";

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
  message: "There is no valid Claude login on this machine",
  remedy: "Sign in with Claude Code itself (`claude auth login`), or use a provider with a key.",
};

export function failed(error: ErrorInfo): Outcome {
  return { outcome: "failed", text: "", error };
}

/** The SDK calls a failed request a success, and rewords its error: `refusal` is what the gateway really answered. */
export function outcomeOf(result: SDKResultMessage, refusal: ErrorInfo | undefined): Outcome {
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
