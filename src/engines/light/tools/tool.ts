import { z } from "zod";
import { parseInput } from "../../../contracts/errors.ts";
import type { JsonObject } from "../../../contracts/json.ts";
import type { ToolResult } from "../../../tools/provider.ts";
import type { Project } from "../files/project.ts";
import type { AgentState } from "../setup.ts";

/** What one call may use. */
export interface CallScope {
  state: AgentState;
  project: Project;
  toolUseId: string;
  signal: AbortSignal;
  /** Text beyond this is cut from the result. */
  maxBytes: number;
  /** The app has allowed this tool by name. */
  preApproved: boolean;
  /** Puts the call to the session, and throws the reason if it may not run. */
  authorize(reason?: string): Promise<void>;
}

export interface LightTool {
  name: string;
  description: string;
  inputSchema: JsonObject;
  run(input: JsonObject, scope: CallScope): Promise<ToolResult>;
}

/** Small models write numbers in quotes. */
export const optionalNumber = z.coerce.number().optional();

export function lightTool<Input extends z.ZodObject>(
  name: string,
  description: string,
  input: Input,
  run: (input: z.output<Input>, scope: CallScope) => Promise<ToolResult>,
): LightTool {
  const { $schema: _, ...inputSchema } = z.toJSONSchema(input, { io: "input" });
  // They also write null for an argument that they mean to leave out.
  const present = (given: JsonObject): JsonObject =>
    Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
  return {
    name,
    description,
    inputSchema,
    run: async (given, scope) => run(parseInput(input, present(given), "arguments"), scope),
  };
}
