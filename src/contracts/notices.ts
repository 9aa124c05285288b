import type { ErrorInfo, Params } from "./error-info.ts";
import type { BodyOf } from "./events.ts";

export interface NoticeDetails {
  /** Default: `warning`. */
  level?: "info" | "warning";
  /** What to do about it. An interface that knows the code may show its own instead. */
  remedy?: string;
  /** The facts that the sentences name. */
  params?: Params;
}

/** Something that the user should know. `code` is stable, such as `untrusted_folder`. */
export function notice(code: string, message: string, details: NoticeDetails = {}): BodyOf<"notice"> {
  const text = details.remedy ? `${message} ${details.remedy}` : message;
  return { type: "notice", level: "warning", code, text, ...details };
}

/** An interface's own remedies, by a notice's `code` or an error's `reason`. */
export type Remedies = Record<string, (params: Params) => string>;

/** The interface's own remedy if it has one, or else the one given. */
export function remedyFrom(
  own: Remedies,
  { reason = "", params = {}, remedy }: Partial<ErrorInfo>,
): string | undefined {
  return Object.hasOwn(own, reason) ? own[reason]?.(params) : remedy;
}

/** A notice's text with the interface's own remedy. One that was stored without its remedy apart stays as it is. */
export function noticeText(own: Remedies, { code, text, remedy, params }: BodyOf<"notice">): string {
  if (!remedy || !text.endsWith(remedy)) return text;
  return text.slice(0, -remedy.length) + remedyFrom(own, { reason: code, params, remedy });
}
