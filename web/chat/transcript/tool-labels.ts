import * as icons from "lucide-react";
import type { ToolCall } from "../../../src/client/index.ts";
import { shortPath } from "../sessions.ts";

export const ASK_TOOL = "mcp__roundhouse-ask__ask";

interface Look {
  icon: icons.LucideIcon;
  verb: string;
  /** The argument that says most about a call. */
  subject?: string;
  /** What the subject is, unless it is code. */
  kind?: "words" | "path";
}

const SUBAGENT: Look = { icon: icons.Bot, verb: "Subagent", subject: "description", kind: "words" };
const SHELL: Look = { icon: icons.SquareTerminal, verb: "Run", subject: "command" };
const LOOKS = new Map<string, Look>([
  ["Read", { icon: icons.FileText, verb: "Read", subject: "file_path", kind: "path" }],
  ["Glob", { icon: icons.FolderSearch, verb: "Find", subject: "pattern" }],
  ["Grep", { icon: icons.Search, verb: "Search", subject: "pattern" }],
  ["Edit", { icon: icons.Pencil, verb: "Edit", subject: "file_path", kind: "path" }],
  ["Write", { icon: icons.FilePlus, verb: "Write", subject: "file_path", kind: "path" }],
  ["NotebookEdit", { icon: icons.Pencil, verb: "Edit", subject: "notebook_path", kind: "path" }],
  ["Bash", SHELL],
  ["PowerShell", SHELL],
  ["WebFetch", { icon: icons.Globe, verb: "Fetch", subject: "url" }],
  ["WebSearch", { icon: icons.Globe, verb: "Search the web", subject: "query", kind: "words" }],
  ["Agent", SUBAGENT],
  ["Task", SUBAGENT],
  ["Skill", { icon: icons.BookOpen, verb: "Skill", subject: "skill" }],
  ["TodoWrite", { icon: icons.ListChecks, verb: "Update the to-do list" }],
  ["EnterPlanMode", { icon: icons.Map, verb: "Start planning" }],
  ["ExitPlanMode", { icon: icons.Map, verb: "Plan" }],
  [ASK_TOOL, { icon: icons.MessageCircleQuestion, verb: "Questions" }],
]);

export function labelOf({ toolName, input }: Omit<ToolCall, "toolUseId">, cwd: string): Look & { subject: string } {
  const look = LOOKS.get(toolName);
  const subject = look ? input[look.subject ?? ""] : undefined;
  if (look)
    return {
      ...look,
      subject: typeof subject !== "string" ? "" : look.kind === "path" ? shortPath(subject, cwd) : subject,
    };
  const verb =
    toolName === "mcp__roundhouse-toolkit__skill_invoke"
      ? `${input.toolkit}.${input.function}`
      : toolName.replace(/^mcp__(roundhouse-[a-z]+__)?/, "").replace("__", " · ");
  return {
    icon: icons.Wrench,
    verb,
    subject:
      Object.values(input)
        .filter((value) => typeof value === "string")
        .find((value) => !verb.includes(value)) ?? "",
    kind: "words",
  };
}
