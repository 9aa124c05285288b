import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import { shorten } from "../../../contracts/text.ts";
import { startOf } from "../room.ts";

export const offset = z.int().nonnegative().default(0);

/** A part of a long text, which ends at a line's end where it can and says where the next part starts. */
export function excerpt(text: string, start: number, limit: number): string {
  if (start > 0 && start >= text.length) return `[There are only ${text.length} characters.]`;
  const most = startOf(text.slice(start), limit);
  if (start + most.length === text.length) return most;
  const lineEnd = most.lastIndexOf("\n");
  const part = lineEnd > most.length / 2 ? most.slice(0, lineEnd + 1) : most;
  return `${part}\n[Cut: there are ${text.length} characters. Go on with offset ${start + part.length}.]`;
}

/** The last lines that fit. */
export function newest(lines: string[], limit: number): string {
  let used = 0;
  const left = lines.findLastIndex((line) => {
    used += Buffer.byteLength(line) + 1;
    return used > limit;
  });
  return [...(left < 0 ? [] : [`[${left + 1} earlier lines are left out.]`]), ...lines.slice(left + 1)].join("\n");
}

/** Playwright ends a message with a log of its attempts, which tells why an element could not be used. */
export function readFailure(message: string): { problem: string; obstacle: string | undefined } {
  const [problem = "", log = ""] = stripVTControlCharacters(message).split("\nCall log:");
  const obstacles = log.match(/(?<=- ).*(intercepts pointer|is not |outside of the viewport|did not find some).*/g);
  return {
    problem: shorten(problem.replace(/^\w+\.\w+: /, "").trim(), 1000),
    obstacle: obstacles ? shorten(obstacles.at(-1) ?? "", 300) : undefined,
  };
}
