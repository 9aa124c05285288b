import type { z } from "zod";
import type { ToolOutput } from "../contracts/events.ts";
import type { SessionContext } from "../contracts/session-context.ts";
import type { ResolvedModel } from "../providers/resolved.ts";

export interface ToolResult {
  content: ToolOutput[];
  isError?: boolean;
}

/** A tool that runs in the host, the same for every engine. */
export interface HostTool<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  input: Input;
  /** Whether the engine asks for permission first. False for a tool that is harmless or asks by itself. */
  needsPermission: boolean;
  run(input: z.output<Input>, call: { toolUseId: string; signal: AbortSignal }): Promise<ToolResult>;
}

/** The model sees its tools as `mcp__<name>__<tool>`. */
export interface ToolServer {
  name: string;
  tools: HostTool[];
  /** A line or two for the system prompt. */
  guidance?: string;
}

export interface ToolContext extends SessionContext {
  readonly model: ResolvedModel;
}

export interface McpProvider {
  readonly name: string;
  /** No servers where it does not apply. Clean-up goes to `context.onEnd`. */
  provide(context: ToolContext): ToolServer[] | Promise<ToolServer[]>;
}
