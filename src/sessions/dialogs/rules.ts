import { resolve } from "node:path";
import type { PermissionQuery, Rule } from "../../contracts/dialogs.ts";
import type { PermissionMode } from "../../contracts/sessions.ts";
import { type CallDescription, describeCall, READING_KINDS } from "../../contracts/tool-calls.ts";
import { realTarget } from "../../tools/files/paths.ts";

function originOf(url: string): string {
  const origin = URL.parse(url)?.origin ?? "null";
  return origin === "null" ? url : origin;
}

/** Of every kind that the call has, so that an argument which the tool ignores cannot pass for the one that it uses. */
async function subjectOf(call: CallDescription, scope: string | undefined, cwd: string): Promise<string | null> {
  // A rule names a file, not a link that can be repointed.
  const paths = await Promise.all(call.paths.map((path) => realTarget(resolve(cwd, path))));
  const subjects = [call.command, ...paths, call.url && originOf(call.url), call.skill, scope].filter(
    (each) => each !== undefined,
  );
  return subjects.length > 1 ? JSON.stringify(subjects) : (subjects[0] ?? null);
}

/** The one rule that would allow this call. Undefined where no rule may: a write in plan mode, leaving the sandbox. */
export async function ruleFor(call: PermissionQuery, cwd: string, mode: PermissionMode): Promise<Rule | undefined> {
  const described = describeCall(call);
  if (mode === "plan" && ![...READING_KINDS, "fetch"].includes(described.kind)) return undefined;
  if (call.input.dangerouslyDisableSandbox) return undefined;
  const { toolName, scope, serverId } = call;
  return { toolName, subject: await subjectOf(described, scope, cwd), ...(serverId && { serverId }) };
}
