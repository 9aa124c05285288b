import { realpath } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { Rule, ToolCall } from "../../contracts/dialogs.ts";
import type { PermissionMode } from "../../contracts/sessions.ts";

const READ_ONLY_TOOLS: ReadonlySet<string> = new Set(["Read", "Glob", "Grep", "WebFetch", "WebSearch"]);

/** Through symlinks, also for a file that does not exist yet: a rule names a file, not a link that can be repointed. */
async function realTarget(path: string): Promise<string> {
  return realpath(path).catch(async () =>
    dirname(path) === path ? path : join(await realTarget(dirname(path)), basename(path)),
  );
}

async function subjectOf({ input }: ToolCall, cwd: string): Promise<string | null> {
  if (typeof input.command === "string") return input.command;
  const path = input.file_path ?? input.notebook_path ?? input.path;
  if (typeof path === "string") return realTarget(resolve(cwd, path));
  if (typeof input.url === "string") {
    const origin = URL.canParse(input.url) ? new URL(input.url).origin : "null";
    return origin === "null" ? input.url : origin;
  }
  return typeof input.skill === "string" ? input.skill : null;
}

/** The one rule that would allow this call. Undefined where no rule may: a write in plan mode, leaving the sandbox. */
export async function ruleFor(call: ToolCall, cwd: string, mode: PermissionMode): Promise<Rule | undefined> {
  if (mode === "plan" && !READ_ONLY_TOOLS.has(call.toolName)) return undefined;
  if (call.input.dangerouslyDisableSandbox) return undefined;
  return { toolName: call.toolName, subject: await subjectOf(call, cwd) };
}
