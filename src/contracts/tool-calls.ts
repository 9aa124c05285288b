import { LOADER_TOOL, namesToLoad } from "./deferred-tools.ts";
import type { ToolCall } from "./dialogs.ts";
import { isJsonObject } from "./json.ts";

type KnownTool = readonly [kind: string, title: string, subjectArgument?: keyof typeof SUBJECTS];

/** The arguments that can say most about a call, the likeliest first, and what each holds. */
const SUBJECTS = {
  command: "code",
  file_path: "path",
  notebook_path: "path",
  pattern: "code",
  url: "code",
  query: "words",
  skill: "code",
  description: "words",
} as const;

const TOOLS = {
  Read: ["read", "Read", "file_path"],
  Glob: ["find", "Find", "pattern"],
  Grep: ["search", "Search", "pattern"],
  Write: ["write", "Write", "file_path"],
  Edit: ["edit", "Edit", "file_path"],
  NotebookEdit: ["edit", "Edit", "notebook_path"],
  Bash: ["execute", "Run", "command"],
  PowerShell: ["execute", "Run", "command"],
  Monitor: ["execute", "Monitor", "command"],
  WebFetch: ["fetch", "Fetch", "url"],
  WebSearch: ["fetch", "Search the web", "query"],
  Agent: ["subagent", "Subagent", "description"],
  Task: ["subagent", "Subagent", "description"],
  Skill: ["skill", "Skill", "skill"],
  TodoWrite: ["todos", "Update the to-do list"],
  EnterPlanMode: ["enter_plan", "Start planning"],
  ExitPlanMode: ["exit_plan", "Plan"],
  "mcp__roundhouse-ask__ask": ["question", "Questions"],
  [LOADER_TOOL]: ["other", "Load tools", "description"],
} as const satisfies Record<string, KnownTool>;

/** The arguments that each part of a preview stands for. */
const PREVIEWED = {
  path: ["file_path"],
  text: ["content", "old_string", "new_string"],
  extent: ["replace_all"],
  command: ["command"],
  description: ["description"],
};

/** What a tool does. A server's or a toolkit's is `other`. */
export type ToolKind = (typeof TOOLS)[keyof typeof TOOLS][0] | "other";

/** The kinds that only look at files. */
export const READING_KINDS: readonly ToolKind[] = ["read", "find", "search"];
/** The kinds that change a file. */
export const WRITING_KINDS: readonly ToolKind[] = ["write", "edit"];

/** What a call does and what it acts on. Its texts are the model's own, and so are not safe to print yet. */
export interface CallDescription {
  kind: ToolKind;
  /** The tool, for people: `Bash`, `github · create_issue`, `chrome-use.navigate`. */
  name: string;
  /** The action, such as `Run`, or else the name. */
  title: string;
  /** The one argument to show beside the title. */
  subject?: { text: string; type: "path" | "code" | "words" };
  /** These four hold what the input names, whatever the tool, so that a rule overlooks nothing. */
  paths: string[];
  command?: string;
  url?: string;
  skill?: string;
  /** The text that a file tool puts in: for `before`, or else for the whole file. */
  change?: { before?: string; after: string; everywhere?: boolean };
}

const textOf = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);

/** The one place that knows the tools' names and arguments. It accepts any input that a model may write. */
export function describeCall({ toolName, input }: Omit<ToolCall, "toolUseId">): CallDescription {
  const known = Object.hasOwn(TOOLS, toolName) ? TOOLS[toolName as keyof typeof TOOLS] : undefined;
  // One tool calls the functions of all toolkits.
  const viaToolkit = toolName === "mcp__roundhouse-toolkit__skill_invoke";
  const own = toolName === LOADER_TOOL ? { description: namesToLoad(input).join(", ") } : input;
  const given: ToolCall["input"] = !viaToolkit ? own : isJsonObject(input.arguments) ? input.arguments : {};
  const name = viaToolkit
    ? `${textOf(input.toolkit)}.${textOf(input.function)}`
    : toolName.replace(/^mcp__(roundhouse-.+?__)?/, "").replace("__", " · ");
  const [kind, title, ...named] = known ?? (["other", name, ...Object.keys(SUBJECTS)] as const);
  const argument = named.find((each) => typeof given[each] === "string") as keyof typeof SUBJECTS | undefined;
  const [before, after] = [textOf(input.old_string), textOf(kind === "write" ? input.content : input.new_string)];
  const edit = toolName === "Edit" && before !== undefined && { before, everywhere: Boolean(input.replace_all) };
  return {
    kind,
    name,
    title,
    subject: argument && { text: `${given[argument]}`, type: SUBJECTS[argument] },
    paths: [input.file_path, input.notebook_path, input.path].flatMap((path) => textOf(path) ?? []),
    command: textOf(input.command),
    url: textOf(input.url),
    skill: textOf(input.skill),
    change: after !== undefined && (kind === "write" || edit) ? { ...edit, after } : undefined,
  };
}

/** The names of the tools of these kinds. */
export function toolsOfKind(...kinds: ToolKind[]): string[] {
  return Object.entries(TOOLS).flatMap(([name, [kind]]) => (kinds.includes(kind) ? name : []));
}

/** The arguments that a preview of these parts leaves unseen. Whoever approves a call must be shown them too. */
export function otherArguments(input: ToolCall["input"], shown: (keyof typeof PREVIEWED)[]): [string, unknown][] {
  return Object.entries(input).filter(([name]) => !shown.some((part) => PREVIEWED[part].includes(name)));
}

/** A path from the project's folder on, if it lies there. */
export function shortPath(path: string, cwd: string): string {
  return path.startsWith(cwd) && /[\\/]/.test(path.charAt(cwd.length)) ? path.slice(cwd.length + 1) : path;
}
