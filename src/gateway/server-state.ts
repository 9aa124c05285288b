import { RoundhouseError } from "../contracts/errors.ts";
import { isJsonObject } from "../contracts/json.ts";
import type { MessagesRequest } from "./formats/messages.ts";

/** Anthropic's clients answer this code by sending the whole conversation. */
export const THREAD_UNSUPPORTED = "thread_unsupported_request";

/** Even Anthropic cannot continue a thread through here: the gateway mends a history, and may change key or model. */
export function refuseThread({ thread }: MessagesRequest): void {
  if (!isJsonObject(thread) || thread.type !== "continue") return;
  throw new RoundhouseError("unsupported", "The gateway keeps no threads, so it cannot continue one.", {
    reason: THREAD_UNSUPPORTED,
    remedy: 'Send the whole conversation, without "thread".',
  });
}
