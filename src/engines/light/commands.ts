import type { SlashCommand, UserMessage } from "../../contracts/sessions.ts";

export const SLASH_COMMANDS: SlashCommand[] = [
  { name: "compact", description: "Replace the conversation with a summary", argumentHint: "[what to keep]" },
  { name: "clear", description: "Start again with an empty context", argumentHint: "" },
];

/** Any other text that starts with a slash, such as a path, is a message. */
export function commandIn({ text, origin }: UserMessage): { name: string; argument: string } | undefined {
  const [opening = "", name] = /^\s*\/(\S+)/.exec(text) ?? [];
  const command = origin === "remote" ? undefined : SLASH_COMMANDS.find((each) => each.name === name);
  return command && { name: command.name, argument: text.slice(opening.length).trim() };
}
