import type { CommandName, CommandOutput, ParsedCommandInput } from "../../contracts/commands/index.ts";

/** The handlers for a part of the command table. A command with nothing to answer returns nothing. */
export type Handlers<Table> = {
  [Name in keyof Table & CommandName]: (
    input: ParsedCommandInput<Name>,
  ) => Promise<CommandOutput<Name> extends Record<string, never> ? void : CommandOutput<Name>>;
};
