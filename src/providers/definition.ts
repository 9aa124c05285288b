import type { ConfigSource } from "../config/config-source.ts";
import { nearestNames } from "../config/nearest.ts";
import type { ProviderConfig } from "../contracts/config.ts";
import { RoundhouseError } from "../contracts/errors.ts";
import { isLocal } from "./addresses.ts";
import { API_KEY } from "./auth/api-key.ts";
import type { ProviderAuth } from "./auth/provider-auth.ts";
import { type Endpoint, resolveEndpoint } from "./endpoint.ts";
import { PRESETS, type Preset } from "./presets.ts";

/** A provider's config and preset, checked against each other. It needs no key, so it can describe one that has none. */
export interface ProviderDefinition extends Endpoint {
  id: string;
  config: ProviderConfig;
  preset: Preset | undefined;
  /** The preset, unless it is only borrowed for another host: whose key, prices and limits apply. */
  vendor: Preset | undefined;
  auth: ProviderAuth;
  /** The config has moved it from the preset's hosts, or it has no preset. */
  customHost: boolean;
  local: boolean;
}

/** The ids in the config, then those of the presets. */
export function providerIds(source: ConfigSource): string[] {
  return [...new Set([...Object.keys(source.current.providers), ...PRESETS.keys()])];
}

export function providerConfig(source: ConfigSource, id: string): ProviderConfig | undefined {
  const { providers } = source.current;
  return Object.hasOwn(providers, id) ? providers[id] : undefined;
}

export function defineProvider(source: ConfigSource, id: string): ProviderDefinition {
  const config = providerConfig(source, id) ?? (PRESETS.has(id) ? { models: {} } : undefined);
  if (!config) {
    throw new RoundhouseError("not_found", `Unknown provider "${id}"`, {
      remedy: `${suggest(id, providerIds(source))} To add one, give it a "baseUrl" under "providers" in ${source.file ?? "the config"}.`,
      reason: "unknown_provider",
    });
  }
  const invalid = (field: string, problem: string, remedy?: string): RoundhouseError =>
    new RoundhouseError("invalid_config", `${source.describe(["providers", id, field])}: ${problem}`, { remedy });

  const presetId = config.preset ?? id;
  const preset = PRESETS.get(presetId);
  const presetIds = [...PRESETS.keys()];
  if (config.preset !== undefined && !preset) throw invalid("preset", "unknown preset", suggest(presetId, presetIds));

  const endpoint = resolveEndpoint(config, preset);
  if (!endpoint) {
    const formats = Object.keys(preset?.urls ?? {});
    if (formats.length > 0) {
      throw invalid("format", `${preset?.name} does not speak it`, `Use ${formats.join(" or ")}, or give a "baseUrl".`);
    }
    const remedy = preset ? "Set it to your resource's URL." : `Set it, or use a preset. ${suggest(id, presetIds)}`;
    throw invalid("baseUrl", "missing", remedy);
  }

  const { hostname, origin } = new URL(endpoint.baseUrl);
  const isUsualHost = Object.values(preset?.urls ?? {}).some((url) => url && new URL(url).origin === origin);
  // An id whose preset has a way of its own keeps it, so that no other preset can stand in under that name.
  const auth = PRESETS.get(id)?.auth ?? preset?.auth ?? API_KEY;
  const problem = auth.checkConfig?.({ ...endpoint, id, config, isUsualHost });
  if (problem) throw invalid(...problem);
  const vendor = presetId === id || isUsualHost ? preset : undefined;
  const customHost = !isUsualHost && (!preset || Object.keys(preset.urls).length > 0);
  return { ...endpoint, id, config, preset, vendor, auth, customHost, local: isLocal(hostname) };
}

function suggest(typed: string, names: string[]): string {
  const near = nearestNames(typed, names);
  return near.length > 0 ? `Did you mean "${near.join('" or "')}"?` : `Known: ${names.join(", ")}.`;
}
