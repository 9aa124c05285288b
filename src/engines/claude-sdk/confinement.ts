import { existsSync } from "node:fs";
import { mkdir, readdir, realpath } from "node:fs/promises";
import { join, resolve, sep } from "node:path";
import type { HookInput, Options, Settings } from "@anthropic-ai/claude-agent-sdk";
import type { Environment } from "../../contracts/environment.ts";
import { toolsOfKind } from "../../contracts/tool-calls.ts";
import { contains } from "../../tools/files/paths.ts";
import { checkedInAllowRules, foldersInSettings } from "./settings-files.ts";

export interface ConfinementContext {
  cwd: string;
  additionalDirectories: readonly string[];
  trusted: boolean;
  /** Roundhouse's data folder. */
  home: string;
  sandbox: boolean;
  env: Environment;
  /** Default: all of them. */
  settingSources?: Options["settingSources"];
}

type Confinement = Omit<Options, "settings"> & { settings: Settings };

const SHELL_TOOLS = toolsOfKind("execute");
const PROJECT_SETUP = ["settings.json", "settings.local.json", "skills", "commands", "agents"]
  .map((name) => `.claude/${name}`)
  .concat(".mcp.json");

/** A rule takes an absolute path after two slashes, in POSIX form, as a gitignore pattern. */
function everythingUnder(folder: string): string {
  const path = sep === "/" ? folder : `/${folder.replace(":", "").replaceAll(sep, "/")}`;
  return `/${path.replace(/[\\*?[\]]/g, "\\$&")}/**`;
}

/** A folder's real path, and those of the links directly in it, which a command's `*` follows unseen. */
async function reachOf(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const links = entries.filter((entry) => entry.isSymbolicLink()).map(({ name }) => join(folder, name));
  return Promise.all([folder, ...links].map((path) => realpath(path).catch(() => path)));
}

/** Before bash 5.2, `.*` matches `..`, while the SDK takes it for a path inside the folder and does not ask. */
export function mayGlobUpwards(input: HookInput): boolean {
  if (input.hook_event_name !== "PreToolUse" || !SHELL_TOOLS.includes(input.tool_name)) return false;
  const { command } = input.tool_input as { command?: unknown };
  // What is quoted expands to nothing else, but its dots and slashes are still part of the path.
  const unquoted = String(command).replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"/gs, (quoted) =>
    quoted.replace(/^["'\\]|["']$/g, "").replace(/[^./]/g, "x"),
  );
  return unquoted
    .split(/[\s/=<>;|&(){},]/)
    .some((name) => /^\.(?:[.*?]+|[.*?]*\[.*)$/.test(name) && /[*?[]/.test(name));
}

/** The SDK options that keep the agent from the data folder, and an untrusted project from the agent. */
export async function confinement({
  cwd,
  additionalDirectories,
  trusted,
  home,
  sandbox,
  env,
  settingSources = ["user", "project", "local"],
}: ConfinementContext): Promise<Confinement> {
  const dataFolder = await realpath(home);
  const closed = [...new Set([home, dataFolder])];
  const working = trusted ? [cwd, ...additionalDirectories, ...(await foldersInSettings(cwd, env))] : [];
  const open = (await Promise.all(working.map((folder) => reachOf(resolve(cwd, folder))))).flat();
  // The SDK runs read-only commands in its working folders unasked, and `grep -r` passes any rule about a path.
  const reachesSecrets = open.some((folder) => [dataFolder, "/proc"].some((secret) => contains(folder, secret)));
  const settings: Settings = {
    crossSessionInbound: "refuse",
    // The SDK reads the notes in the user's folder whatever the sources are.
    ...(!settingSources.includes("user") && { autoMemoryEnabled: false }),
    permissions: {
      deny: [
        ...closed.flatMap((folder) => ["Read", "Edit"].map((tool) => `${tool}(${everythingUnder(folder)})`)),
        // The sandbox would turn the pattern into one mount for each process, and fail once any of those has ended.
        sandbox ? "Read(//proc/**)" : "Read(//proc/**/environ)",
      ],
      allow: trusted && settingSources.includes("project") ? await checkedInAllowRules(cwd) : [],
      // Left to the SDK, a worktree and its branch are made unasked, in plan mode too.
      ask: ["EnterWorktree", ...(trusted && !reachesSecrets ? [] : SHELL_TOOLS)],
      // Otherwise a CLAUDE.md that is a link would send any file of the user's to the model.
      ...(!trusted && { blockReadsOutsideWorkingDirectories: true }),
    },
  };
  const options: Confinement = {
    settings,
    settingsDelivery: "initialize",
    settingSources,
    ...(sandbox && {
      sandbox: { enabled: true, failIfUnavailable: true, filesystem: { denyRead: closed, denyWrite: closed } },
    }),
  };
  if (trusted) return options;
  const projectConfigRoot = join(dataFolder, "empty");
  await mkdir(projectConfigRoot, { recursive: true });
  return { ...options, projectConfigRoot, strictMcpConfig: true };
}

/** What an untrusted folder holds that has no effect. `configFolder` is the user's own, which always applies. */
export function ignoredSetup(cwd: string, configFolder: string): string[] {
  return PROJECT_SETUP.filter((name) => existsSync(join(cwd, name)) && !contains(configFolder, join(cwd, name)));
}
