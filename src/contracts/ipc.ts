import { errorCodeSchema } from "./error-info.ts";
import type { ErrorInfo } from "./errors.ts";

export const SUBSCRIBE_CHANNEL = "agent:subscribe";
export const UNSUBSCRIBE_CHANNEL = "agent:unsubscribe";

/** Electron carries only an error's message across, inside words of its own, so the code travels in the message. */
export function toIpcMessage({ code, message, remedy, reason, params }: ErrorInfo): string {
  // A record separator parts the details from the words, so none may stand in those.
  const words = `[${code}] ${message}${remedy ? `\n\n${remedy}` : ""}`.replaceAll("\x1e", "");
  return reason ? `${words}\x1e${JSON.stringify({ reason, params })}` : words;
}

export function fromIpcMessage(text: string): ErrorInfo {
  const [words = "", details = "{}"] = text.split("\x1e");
  const [, code, message = words, remedy] = /\[(\w+)\] (.*?)(?:\n\n(.*))?$/s.exec(words) ?? [];
  return { ...JSON.parse(details), code: errorCodeSchema.catch("internal").parse(code), message, remedy };
}
