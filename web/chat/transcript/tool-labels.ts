import * as icons from "lucide-react";
import type { ToolCall } from "../../../src/client/index.ts";
import { type CallDescription, describeCall, type ToolKind } from "../../../src/contracts/tool-calls.ts";

export const TOOL_ICONS: Record<ToolKind, icons.LucideIcon> = {
  read: icons.FileText,
  find: icons.FolderSearch,
  search: icons.Search,
  write: icons.FilePlus,
  edit: icons.Pencil,
  execute: icons.SquareTerminal,
  fetch: icons.Globe,
  subagent: icons.Bot,
  skill: icons.BookOpen,
  todos: icons.ListChecks,
  enter_plan: icons.Map,
  exit_plan: icons.Map,
  question: icons.MessageCircleQuestion,
  other: icons.Wrench,
};

/** There is room here for any text of an unknown tool, where no argument stands out. */
export function labelOf(call: ToolCall): CallDescription {
  const label = describeCall(call);
  if (label.subject || label.kind !== "other") return label;
  const text = Object.values(call.input).find((value) => typeof value === "string" && !label.title.includes(value));
  return { ...label, subject: typeof text === "string" ? { text, type: "words" } : undefined };
}
