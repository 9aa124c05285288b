import { z } from "zod";
import type { McpProvider } from "../provider.ts";
import { builtInProvider, builtInTool } from "./define.ts";

/** The names of the tools to load. */
export const loadInput = z.object({ names: z.array(z.string()) });

/** The gateway lists the deferred tools in its description, and adds their definitions to its result. */
const load = builtInTool({
  name: "load",
  description: "Load tools.",
  input: loadInput,
  // Only the gateway knows which of them exist.
  run: async ({ names }) => `Looked up: ${names.join(", ")}`,
});

/** Gives the loading of deferred tools a place in the agent's own history. */
export const loadProvider: McpProvider = builtInProvider("tools", ({ model }) => (model.deferTools ? [load] : []));
