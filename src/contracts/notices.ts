import type { Params } from "./error-info.ts";
import type { BodyOf } from "./events.ts";

export interface NoticeDetails {
  /** Default: `warning`. */
  level?: "info" | "warning";
  /** What to do about it, at a terminal. An interface that knows the code may show its own instead. */
  remedy?: string;
  /** The facts that the sentences name. */
  params?: Params;
}

/** Something that the user should know. `code` is stable, such as `untrusted_folder`. */
export function notice(code: string, message: string, details: NoticeDetails = {}): BodyOf<"notice"> {
  const text = details.remedy ? `${message} ${details.remedy}` : message;
  return { type: "notice", level: "warning", code, text, ...details };
}
