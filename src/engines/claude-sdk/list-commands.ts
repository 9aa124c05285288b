import { PassThrough } from "node:stream";
import { query } from "@anthropic-ai/claude-agent-sdk";
import type { SlashCommand } from "../../contracts/sessions.ts";
import type { ProviderEnv } from "../engine.ts";
import type { EngineServices } from "../services.ts";
import { confinement } from "./confinement.ts";
import { routingSettings, sdkEnvironment } from "./environment.ts";
import { AGENT_SETTINGS, AGENT_VARIABLES } from "./options.ts";
import { offeredCommands } from "./slash-commands.ts";
import { Subprocess } from "./subprocess.ts";

/** Asks a subprocess that is given no prompt, runs no hook and starts no server. */
export async function listCommands(
  services: Pick<EngineServices, "env" | "providers" | "config" | "home" | "reaper">,
  providerEnv: ProviderEnv,
  { cwd, trusted }: { cwd: string; trusted: boolean },
): Promise<SlashCommand[]> {
  const env = await sdkEnvironment(services, providerEnv, AGENT_VARIABLES);
  const confined = await confinement({
    env: services.env,
    cwd,
    trusted,
    home: services.home,
    sandbox: false,
    additionalDirectories: [],
  });
  const subprocess = new Subprocess(services.reaper, {});
  const prompt = new PassThrough({ objectMode: true });
  const sdk = query({
    prompt,
    options: {
      ...confined,
      settings: {
        ...AGENT_SETTINGS,
        ...confined.settings,
        ...routingSettings(providerEnv, env),
        disableAllHooks: true,
      },
      strictMcpConfig: true,
      persistSession: false,
      cwd,
      env,
      spawnClaudeCodeProcess: subprocess.spawn,
    },
  });
  try {
    return offeredCommands(await sdk.supportedCommands());
  } finally {
    await subprocess.stop();
    sdk.close();
    prompt.end();
  }
}
