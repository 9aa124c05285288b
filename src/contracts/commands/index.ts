import type { z } from "zod";
import { dialogCommands } from "./dialogs.ts";
import { sessionCommands } from "./sessions.ts";

/** The one table that gives the router, the typed client and the OpenAPI document. */
export const COMMANDS = {
  ...sessionCommands,
  ...dialogCommands,
};

type Commands = typeof COMMANDS;
export type CommandName = keyof Commands;
export type CommandInput<Name extends CommandName> = z.input<Commands[Name]["input"]>;
export type ParsedCommandInput<Name extends CommandName> = z.output<Commands[Name]["input"]>;
export type CommandOutput<Name extends CommandName> = z.output<Commands[Name]["output"]>;
