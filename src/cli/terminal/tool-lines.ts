import { sep } from "node:path";
import type { ToolCall } from "../../contracts/dialogs.ts";
import type { EventOf } from "../../contracts/events.ts";
import { glimpse } from "../../contracts/exact-text.ts";
import { plainText } from "../plain-text.ts";
import type { Style } from "./screen.ts";

export type StyledLine = [style: Style, text: string];

/** The argument that says most about a call, best first. */
const TELLING_FIELDS = ["command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "description"];
const MAX_LINES = 4;

/** Such as `Read(src/main.ts)`. */
export function callLine({ toolName, input }: ToolCall, cwd: string, width: number): string {
  const name = glimpse(toolName.replace(/^mcp__(.+?)__/, "$1:"), 60);
  const subject = TELLING_FIELDS.map((field) => input[field]).find((value) => typeof value === "string");
  if (subject === undefined) return name;
  const short = subject.startsWith(cwd + sep) ? subject.slice(cwd.length + 1) : subject;
  return `${name}(${glimpse(short, Math.max(width - name.length - 3, 20))})`;
}

/** A few lines on what came of a call. */
export function resultLines(call: ToolCall | undefined, result: EventOf<"tool_result">, width: number): StyledLine[] {
  const output = result.content.map((part) => (part.type === "text" ? part.text : "[image]")).join("\n");
  const excerpt = (style: Style, text: string, mark = ""): StyledLine[] => {
    const lines = text.split("\n").filter((line) => line.trim() !== "");
    const shown = lines.length > MAX_LINES + 1 ? lines.slice(0, MAX_LINES) : lines;
    const rest: StyledLine[] = shown.length < lines.length ? [["dim", `… ${lines.length - MAX_LINES} more lines`]] : [];
    return [
      ...shown.map((line): StyledLine => [style, mark + glimpse(plainText(line), width - mark.length - 1)]),
      ...rest,
    ];
  };
  if (result.isError) return excerpt("red", output || "Failed");
  const { old_string: before, new_string: after, content } = call?.input ?? {};
  if (call?.toolName === "Edit") return [...excerpt("red", `${before}`, "- "), ...excerpt("green", `${after}`, "+ ")];
  if (call?.toolName === "Write") return excerpt("green", `${content}`, "+ ");
  const lineCount = call?.toolName === "Read" && output.match(/^\s*\d+[\t→]/gm)?.length;
  if (lineCount) return [["dim", `${lineCount} ${lineCount === 1 ? "line" : "lines"}`]];
  return excerpt("dim", output.trim() || "No output");
}
