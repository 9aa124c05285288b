import type { SlashCommand } from "../../contracts/sessions.ts";

const SPENDING = "`roundhouse usage` shows what sessions cost, at each provider's own prices.";
const setting = (name: string): string => `The ${name} is a setting of the session: change it there, not by a message.`;

const UNAVAILABLE = "That command is not available through Roundhouse.";

const UNFIT_COMMANDS = [
  ...["config", "autocompact", "auto-mode-setup", "output-style", "color", "focus", "fast"],
  ...["heapdump", "list-agents", "__remote-workflow", "workflow-launch-exec"],
];

/** Commands whose answer from the SDK would be wrong here, with what to say in its place. */
const REPLACED: ReadonlyMap<string, string> = new Map([
  ...UNFIT_COMMANDS.map((name): [string, string] => [name, UNAVAILABLE]),
  ["cost", SPENDING],
  ["usage", SPENDING],
  ["stats", SPENDING],
  ["model", setting("model")],
  ["effort", setting("reasoning effort")],
  ["rename", setting("title")],
]);

export function offeredCommands(commands: SlashCommand[]): SlashCommand[] {
  return commands
    .filter(({ name }) => !REPLACED.has(name))
    .map(({ name, description, argumentHint }) => ({ name, description, argumentHint }));
}

export function replacementFor(text: string): string | undefined {
  return REPLACED.get(/^\/(\S+)/.exec(text.trim())?.[1] ?? "");
}
