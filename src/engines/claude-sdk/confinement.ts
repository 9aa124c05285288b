import { existsSync } from "node:fs";
import { mkdir, realpath } from "node:fs/promises";
import { join, sep } from "node:path";
import type { Options, Settings } from "@anthropic-ai/claude-agent-sdk";
import { contains } from "../../tools/files/paths.ts";
import { checkedInAllowRules } from "./project-rules.ts";

export interface Surroundings {
  cwd: string;
  additionalDirectories: readonly string[];
  trusted: boolean;
  /** Roundhouse's data folder. */
  home: string;
  sandbox: boolean;
}

type Confinement = Omit<Options, "settings"> & { settings: Settings };

const SHELL_TOOLS = ["Bash", "PowerShell", "Monitor"];
const PROJECT_SETUP = ["settings.json", "settings.local.json", "skills", "commands", "agents"]
  .map((name) => `.claude/${name}`)
  .concat(".mcp.json");

/** A rule takes an absolute path after two slashes, in POSIX form, as a gitignore pattern. */
function everythingUnder(folder: string): string {
  const path = sep === "/" ? folder : `/${folder.replace(":", "").replaceAll(sep, "/")}`;
  return `/${path.replace(/[\\*?[\]]/g, "\\$&")}/**`;
}

/** The SDK options that keep the agent from the data folder, and an untrusted project from the agent. */
export async function confinement({
  cwd,
  additionalDirectories,
  trusted,
  home,
  sandbox,
}: Surroundings): Promise<Confinement> {
  const dataFolder = await realpath(home);
  const closed = [...new Set([home, dataFolder])];
  const open = await Promise.all([cwd, ...additionalDirectories].map((folder) => realpath(folder).catch(() => folder)));
  // The SDK runs read-only commands in its working folders unasked, and `grep -r` passes any rule about a path.
  const reachesSecrets = open.some((folder) => [dataFolder, "/proc"].some((secret) => contains(folder, secret)));
  const settings: Settings = {
    crossSessionInbound: "refuse",
    permissions: {
      deny: [
        ...closed.flatMap((folder) => ["Read", "Edit"].map((tool) => `${tool}(${everythingUnder(folder)})`)),
        "Read(//proc/**/environ)",
      ],
      allow: trusted ? await checkedInAllowRules(cwd) : [],
      ask: trusted && !reachesSecrets ? [] : SHELL_TOOLS,
      // Otherwise a CLAUDE.md that is a link would send any file of the user's to the model.
      ...(!trusted && { blockReadsOutsideWorkingDirectories: true }),
    },
  };
  const options: Confinement = {
    settings,
    settingsDelivery: "initialize",
    settingSources: ["user", "project", "local"],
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
