import type { Route } from "../../gateway/route.ts";
import type { ToolServer } from "../../tools/provider.ts";
import type { EngineLaunch } from "../engine.ts";
import type { EngineServices } from "../services.ts";
import type { Shell } from "./shell.ts";

export interface AgentSetup {
  services: EngineServices;
  launch: EngineLaunch;
  route: Route;
  servers: ToolServer[];
}

/** All that an agent keeps between turns. The conversation is no part of it. */
export interface AgentState extends AgentSetup {
  conversationId: string | null;
  shell: Shell;
  /** Tells the user once in the agent's life. */
  warn(code: string, text: string): void;
}
