import { errorCodeSchema } from "./error-info.ts";
import type { ErrorInfo } from "./errors.ts";

export const SUBSCRIBE_CHANNEL = "agent:subscribe";
export const UNSUBSCRIBE_CHANNEL = "agent:unsubscribe";

/** Electron carries only an error's message across, inside words of its own, so the code travels in the message. */
export function toIpcMessage({ code, message, remedy }: ErrorInfo): string {
  return `[${code}] ${message}${remedy ? `\n\n${remedy}` : ""}`;
}

export function fromIpcMessage(text: string): ErrorInfo {
  const [, code, message = text, remedy] = /\[(\w+)\] (.*?)(?:\n\n(.*))?$/s.exec(text) ?? [];
  return { code: errorCodeSchema.catch("internal").parse(code), message, remedy };
}
