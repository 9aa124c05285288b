#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { exitCodeFor } from "./exit-code.ts";

const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));

const program = new Command("roundhouse")
  .description("Run the real Claude Agent SDK on any model provider.")
  .version(version)
  .showHelpAfterError("(add --help for usage)")
  .exitOverride();

/** Each command's file is loaded only when it is asked for, so that none pays for another's dependencies. */
const COMMANDS: Record<string, () => Promise<{ register(program: Command): void }>> = {
  models: () => import("./commands/models.ts"),
  gateway: () => import("./commands/gateway.ts"),
};

// `roundhouse ... | head` closes the pipe early, which is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  const asked = Object.entries(COMMANDS).filter(([name]) => name === process.argv[2]);
  for (const [, load] of asked.length > 0 ? asked : Object.entries(COMMANDS)) (await load()).register(program);
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) console.error(error instanceof Error ? error.message : error);
  process.exitCode = exitCodeFor(error);
}
