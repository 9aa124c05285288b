import { sep } from "node:path";
import type { DialogResolution, ToolCall } from "../../contracts/dialogs.ts";
import type { EventOf } from "../../contracts/events.ts";
import { glimpse } from "../../contracts/exact-text.ts";
import { isJsonObject } from "../../contracts/json.ts";
import { plainText } from "../plain-text.ts";
import type { Style } from "./screen.ts";

export type StyledLine = [style: Style, text: string];

/** The argument that says most about a call, best first. */
const TELLING_FIELDS = ["command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "description"];
const MAX_LINES = 4;
/** How the SDK tells the model of an interrupt. */
const SDK_INTERRUPTED = "The user doesn't want to proceed with this tool use";
const TODO_MARKS = new Map([
  ["completed", "x"],
  ["in_progress", ">"],
]);
const RESOLUTIONS: Partial<Record<DialogResolution["outcome"], string>> = {
  denied: "Denied",
  cancelled: "Not answered",
  timed_out: "Timed out",
  abandoned: "Not run",
};

/** A toolkit's function, in place of the one tool that calls them all. */
function calledFunction({ toolName, input }: ToolCall): Omit<ToolCall, "toolUseId"> {
  if (toolName !== "mcp__roundhouse-toolkit__skill_invoke") return { toolName, input };
  return {
    toolName: `${input.toolkit}.${input.function}`,
    input: isJsonObject(input.arguments) ? input.arguments : {},
  };
}

/** Such as `Read(src/main.ts)`. */
export function callLine(call: ToolCall, cwd: string, width: number): string {
  const { toolName, input } = calledFunction(call);
  const name = glimpse(toolName.replace(/^mcp__roundhouse-.+?__/, "").replace(/^mcp__(.+?)__/, "$1:"), 60);
  const subject = TELLING_FIELDS.map((field) => input[field]).find((value) => typeof value === "string");
  if (subject === undefined) return name;
  const short = subject.startsWith(cwd + sep) ? subject.slice(cwd.length + 1) : subject;
  return `${name}(${glimpse(short, Math.max(width - name.length - 3, 20))})`;
}

/** Undefined where the call went on to run. */
export function resolutionText({ outcome, answers = {} }: DialogResolution): string | undefined {
  if (outcome !== "answered") return RESOLUTIONS[outcome];
  return Object.entries(answers)
    .map(([question, chosen]) => `${question} ${chosen.join(", ")}`)
    .join("\n");
}

/** A few lines on what came of a call. */
export function resultLines(call: ToolCall | undefined, result: EventOf<"tool_result">, width: number): StyledLine[] {
  const output = result.content.map((part) => (part.type === "text" ? part.text : "[image]")).join("\n");
  const excerpt = (style: Style, text: string, mark = ""): StyledLine[] => {
    const lines = text.split("\n").filter((line) => line.trim() !== "");
    const shown = lines.length > MAX_LINES + 1 ? lines.slice(0, MAX_LINES) : lines;
    const rest: StyledLine[] = shown.length < lines.length ? [["dim", `… ${lines.length - MAX_LINES} more lines`]] : [];
    const cut = (line: string): StyledLine => {
      const start = mark + (/^[ \t]{0,12}/.exec(line)?.[0] ?? "").replaceAll("\t", "  ");
      return [style, start + glimpse(plainText(line), Math.max(width - start.length - 1, 20))];
    };
    return [...shown.map(cut), ...rest];
  };
  if (result.isError && output.startsWith(SDK_INTERRUPTED)) return [["red", "Stopped"]];
  if (result.isError) return excerpt("red", output.replace(/<\/?tool_use_error>/g, "") || "Failed");
  const { old_string: before, new_string: after, content, todos } = call?.input ?? {};
  if (call?.toolName === "Edit") return [...excerpt("red", `${before}`, "- "), ...excerpt("green", `${after}`, "+ ")];
  if (call?.toolName === "Write") return excerpt("green", `${content}`, "+ ");
  if (call?.toolName === "ExitPlanMode") return [["dim", "The plan is approved"]];
  if (call?.toolName === "TodoWrite" && Array.isArray(todos)) {
    return todos.flatMap((todo) => excerpt("dim", `${todo?.content}`, `[${TODO_MARKS.get(todo?.status) ?? " "}] `));
  }
  const lineCount = call?.toolName === "Read" && output.match(/^ *\d+[\t→]/gm)?.length;
  if (lineCount) return [["dim", `${lineCount} ${lineCount === 1 ? "line" : "lines"}`]];
  return excerpt("dim", output.trim() === "" ? "No output" : output);
}
