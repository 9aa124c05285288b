import type { CommandOutput } from "../../contracts/commands/index.ts";
import type { settingsCommands } from "../../contracts/commands/settings.ts";
import { splitModelReference } from "../../contracts/model-reference.ts";
import { defineProvider } from "../../providers/definition.ts";
import type { ApiServices } from "../services.ts";
import { changesAt } from "../settings/provider-setup.ts";
import type { Handlers } from "./handlers.ts";

export function settingsHandlers({ config, startDemo }: ApiServices): Handlers<typeof settingsCommands> {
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
      config.edit(Object.entries(sections).flatMap(([section, fields]) => changesAt([section], fields)));
      return settings();
    },
    "demo:start": async () => ({ sessionId: await startDemo() }),
  };
}
