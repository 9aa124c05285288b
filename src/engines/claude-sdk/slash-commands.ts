import type { Query, SlashCommand as SdkCommand } from "@anthropic-ai/claude-agent-sdk";
import type { SlashCommand } from "../../contracts/sessions.ts";

const SPENDING = "Roundhouse's own usage report shows what sessions cost, at each provider's own prices.";
const setting = (name: string): string => `The ${name} is a setting of the session: change it there, not by a message.`;

const UNAVAILABLE = "That command is not available through Roundhouse.";

/** Claude Code's own commands and skills that work here. The user's, a project's and a plugin's all do. */
const ALLOWED: ReadonlySet<string> = new Set([
  ...["compact", "clear", "context", "goal", "recap", "insights", "init", "agents", "mcp", "schedule"],
  ...["reload-skills", "reload-plugins", "team-onboarding", "code-review", "security-review", "simplify", "verify"],
  ...["debug", "batch", "run", "run-skill-generator", "deep-research", "dataviz", "claude-api", "workflow-authoring"],
]);

/** What to say in place of a command whose answer from the SDK would be wrong here. */
const REPLACEMENTS: ReadonlyMap<string, string> = new Map([
  ["usage", SPENDING],
  ["model", setting("model")],
  ["effort", setting("reasoning effort")],
  ["rename", setting("title")],
]);

function isAllowed({ name, builtin }: SdkCommand): boolean {
  return !builtin || ALLOWED.has(name);
}

export function offeredCommands(commands: SdkCommand[]): SlashCommand[] {
  return commands.filter(isAllowed).map(({ name, description, argumentHint }) => ({ name, description, argumentHint }));
}

/** The answer to a message that would run a command that is not allowed, by its name or an alias. */
export async function replacementFor(text: string, sdk: Pick<Query, "supportedCommands">): Promise<string | undefined> {
  const typed = /^\/(\S+)/.exec(text.trim())?.[1];
  if (!typed) return undefined;
  const commands = await sdk.supportedCommands();
  const command =
    commands.find(({ name }) => name === typed) ?? commands.find(({ aliases }) => aliases?.includes(typed));
  return !command || isAllowed(command) ? undefined : (REPLACEMENTS.get(command.name) ?? UNAVAILABLE);
}
