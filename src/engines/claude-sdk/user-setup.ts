import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isJsonObject } from "../../contracts/json.ts";

/** Claude Code rewrites its state file all the time. Of that, these bear on what a session may use. */
const STATE_THAT_MATTERS = /^(mcpServers|(en|dis)abledMcp\w*Servers|allowedTools|has\w+(Accepted|Approved))$/;

function read(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

function choicesIn(state: unknown): unknown[] {
  if (!isJsonObject(state)) return [];
  const isSet = (value: unknown): boolean => value === true || Object.keys(value ?? {}).length > 0;
  const own = Object.entries(state).filter(([name, value]) => STATE_THAT_MATTERS.test(name) && isSet(value));
  const projects = Object.entries(isJsonObject(state.projects) ? state.projects : {});
  return [...own, ...projects.flatMap(([folder, project]) => choicesIn(project).map((choice) => [folder, choice]))];
}

function choicesAt(path: string): unknown[] {
  const text = read(path);
  try {
    return choicesIn(JSON.parse(text || "{}"));
  } catch {
    return [text];
  }
}

/**
 * What of the user's Claude setup a subprocess reads as it starts, and may keep after a claim: variables, plugins and
 * MCP servers. Instructions, skills, agents and all of the project's files are read at the claim.
 */
export function setupReadAtStart(configFolder: string): string {
  return JSON.stringify([
    ...["settings.json", "plugins/installed_plugins.json"].map((name) => read(join(configFolder, name))),
    ...[".claude.json", "../.claude.json"].map((name) => choicesAt(join(configFolder, name))),
  ]);
}
