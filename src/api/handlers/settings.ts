import { changesAt } from "../../config/changes.ts";
import type { CommandOutput } from "../../contracts/commands/index.ts";
import type { settingsCommands } from "../../contracts/commands/settings.ts";
import { splitModelReference } from "../../contracts/model-reference.ts";
import { defineProvider } from "../../providers/definition.ts";
import type { ApiHost } from "../api-host.ts";
import type { Handlers } from "./handlers.ts";

export function settingsHandlers({ config, startDemo }: ApiHost): Handlers<typeof settingsCommands> {
  const settings = (): CommandOutput<"config:get"> => {
    const { agentDefaults, caps, inspector } = config.current;
    return { agentDefaults, caps, inspector, file: config.file ?? null, problem: config.problem };
  };
  return {
    "config:get": async () => settings(),
    "config:update": async (sections) => {
      const { model, background, fallback } = sections.agentDefaults ?? {};
      for (const reference of [model, background, ...(fallback ?? [])]) {
        // Throws for a provider that is not known.
        if (reference) defineProvider(config, splitModelReference(reference).providerId);
      }
      const names = ["agentDefaults", "caps", "inspector"] as const;
      config.edit(names.flatMap((name) => changesAt([name], sections[name], config.current[name])));
      return settings();
    },
    "demo:start": async () => ({ sessionId: await startDemo() }),
  };
}
