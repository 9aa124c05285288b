import { resolve } from "node:path";
import type { PermissionQuery, Rule } from "../../contracts/dialogs.ts";
import type { PermissionMode } from "../../contracts/sessions.ts";
import { realTarget } from "../../tools/files/paths.ts";

const READ_ONLY_TOOLS: ReadonlySet<string> = new Set(["Read", "Glob", "Grep", "WebFetch", "WebSearch"]);

function originOf(url: string): string {
  const origin = URL.parse(url)?.origin ?? "null";
  return origin === "null" ? url : origin;
}

/** Of every kind that the call has, so that an argument which the tool ignores cannot pass for the one that it uses. */
async function subjectOf({ input, scope }: PermissionQuery, cwd: string): Promise<string | null> {
  const texts = (...values: unknown[]): string[] => values.filter((value) => typeof value === "string");
  // A rule names a file, not a link that can be repointed.
  const paths = texts(input.file_path, input.notebook_path, input.path).map((path) => realTarget(resolve(cwd, path)));
  const subjects = [
    ...texts(input.command),
    ...(await Promise.all(paths)),
    ...texts(input.url).map(originOf),
    ...texts(input.skill, scope),
  ];
  return subjects.length > 1 ? JSON.stringify(subjects) : (subjects[0] ?? null);
}

/** The one rule that would allow this call. Undefined where no rule may: a write in plan mode, leaving the sandbox. */
export async function ruleFor(call: PermissionQuery, cwd: string, mode: PermissionMode): Promise<Rule | undefined> {
  if (mode === "plan" && !READ_ONLY_TOOLS.has(call.toolName)) return undefined;
  if (call.input.dangerouslyDisableSandbox) return undefined;
  return { toolName: call.toolName, subject: await subjectOf(call, cwd) };
}
