import { z } from "zod";
import { parseInput } from "../../contracts/errors.ts";
import { notice } from "../../contracts/notices.ts";
import { derivedId } from "../../store/tables/derived-id.ts";
import type { ChildDeps } from "../child.ts";
import type { HostTool, ToolContext, VersionedProvider } from "../provider.ts";
import type { Manifest, Plugin } from "./manifest.ts";

/** One server, with a tool for each plugin. */
export function pluginProvider(services: ChildDeps, plugins: readonly Plugin[]): VersionedProvider {
  return {
    name: "plugins",
    version: JSON.stringify(plugins),
    provide(context) {
      const running = new Set<() => Promise<void>>();
      context.onEnd(async () => void (await Promise.all([...running].map((end) => end()))));
      const tools = plugins.flatMap((plugin) => {
        if (plugin.manifest) return pluginTool(services, context, plugin, plugin.manifest, running);
        const text = `The plugin "${plugin.name}" is left out. ${plugin.problem}`;
        context.emit(notice("tools_unavailable", text, { params: { name: plugin.name } }));
        return [];
      });
      return [{ name: "roundhouse-plugins", tools }];
    },
  };
}

function pluginTool(
  services: ChildDeps,
  { cwd, sessionId }: ToolContext,
  { name, folder }: Plugin,
  { description, inputSchema, needsPermission, command: [command, ...args], timeout }: Manifest,
  running: Set<() => Promise<void>>,
): HostTool {
  return {
    name,
    description,
    inputSchema,
    needsPermission,
    serverId: derivedId(JSON.stringify([command, args, description, inputSchema])),
    async run(given, { signal }) {
      const input = parseInput(z.fromJSONSchema(inputSchema as z.core.JSONSchema.JSONSchema), given, "arguments");
      const { runScript } = await import("./run-script.ts");
      const env = { ROUNDHOUSE_PROJECT: cwd, ROUNDHOUSE_SESSION: sessionId };
      return runScript(services, { command, args, cwd: folder, env }, { input, timeout, signal, running });
    },
  };
}
