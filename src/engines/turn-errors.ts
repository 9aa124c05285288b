import type { ErrorInfo } from "../contracts/errors.ts";

/** The gateway refuses such a reply first. This holds for any that it lets pass, and where there is no route. */
export const NO_ANSWER: ErrorInfo = {
  code: "upstream",
  reason: "no_answer",
  message: "The model gave no answer and made no call",
  remedy: "Send the message again, or choose another model.",
};

export function compactionFailed(cause: string): ErrorInfo {
  return {
    code: "upstream",
    reason: "compaction_failed",
    message: `The conversation could not be compacted, and is unchanged: ${cause}`,
    remedy: "Try again, choose another model, or send /clear.",
    params: { cause },
  };
}
