import type { ModelConfig } from "../contracts/config.ts";
import type { ModelReference } from "../contracts/model-reference.ts";
import type { FormatName } from "../contracts/models.ts";
import { DEFAULT_QUIRKS } from "../contracts/quirks.ts";
import { flatPricing, lookUpModel, type Pricing } from "./catalogue.ts";
import { claudeWindow, takesExtendedContext } from "./claude-window.ts";
import type { ProviderDefinition } from "./definition.ts";
import type { ServerModel } from "./discovery/probe.ts";
import { CLAUDE, MODEL_FAMILIES, type ModelTraits, matchingRules, mergeTraits } from "./model-traits.ts";
import { LOCAL_SERVER } from "./presets.ts";
import type { ResolvedModel } from "./resolved.ts";

export type Limits = Pick<ResolvedModel, "contextWindow" | "maxOutput" | "limitsFrom">;

export interface ModelFacts {
  /** Undefined for a local model whose window nobody tells. */
  limits: Limits | undefined;
  abilities: Omit<ResolvedModel, keyof Limits | "reference" | "provider" | "id">;
  pricing: Pricing | undefined;
}

const ASSUMED_WINDOW = 128_000;
/** A cap that nearly every hosted model takes. */
const ASSUMED_OUTPUT = 8192;
/** The SDK compacts 33K short of the window, so a reply up to this size always fits. */
const ROOMY_OUTPUT = 32_000;

/** What can be expected of any server that speaks a format. */
const FORMAT_TRAITS: Partial<Record<FormatName, ModelTraits>> = {
  anthropic: { structuredOutput: false },
  gemini: { pdf: true },
};

export function modelConfig({ config: { models } }: ProviderDefinition, id: string): ModelConfig {
  return (Object.hasOwn(models, id) && models[id]) || {};
}

/** Weighs the config, the server's word, the catalogue and the presets' rules, in that order. */
export async function gatherFacts(
  definition: ProviderDefinition,
  { model, useExtendedContext }: Omit<ModelReference, "providerId">,
  server: ServerModel | undefined,
): Promise<ModelFacts> {
  const { format, preset, vendor, local } = definition;
  const own = modelConfig(definition, model);
  const id = own.baseModel ?? model;
  const claude = !preset?.selfHosted && (CLAUDE.test(id.toLowerCase()) || preset?.passThrough === true);
  const known = mergeTraits([
    FORMAT_TRAITS[format],
    preset ? preset.traits : local ? LOCAL_SERVER : undefined,
    // A model of the user's own may be given a Claude name to please a client.
    ...(CLAUDE.test(id.toLowerCase()) && !claude ? [] : matchingRules(MODEL_FAMILIES, id, format)),
    ...matchingRules(preset?.rules ?? [], id, format),
  ]);
  const traits = mergeTraits([known, server, { quirks: definition.config.quirks }, own]);

  const given = own.price ?? server?.price;
  const catalogue = local ? undefined : vendor?.catalogue;
  const needsEntry = catalogue !== undefined && !(given && (own.contextWindow ?? server?.contextWindow));
  const entry = needsEntry ? await lookUpModel(catalogue, id) : undefined;
  const listed = vendor && !local ? (known.contextWindow ?? entry?.contextWindow) : undefined;

  const windows: [Limits["limitsFrom"], number | undefined][] = [
    ["config", own.contextWindow],
    ["server", server?.contextWindow],
    ["catalogue", claude ? claudeWindow(id, useExtendedContext) : listed],
    ["assumed", local ? undefined : ASSUMED_WINDOW],
  ];
  const [limitsFrom, contextWindow] = windows.find(([, window]) => window !== undefined) ?? [];
  const cap = server?.maxOutput ?? known.maxOutput ?? (local ? ROOMY_OUTPUT : ASSUMED_OUTPUT);
  return {
    limits:
      limitsFrom && contextWindow
        ? { limitsFrom, contextWindow, maxOutput: outputLimit(own.maxOutput, cap, contextWindow, claude) }
        : undefined,
    // A subscription is not billed by the token.
    pricing: given ? flatPricing(given) : preset?.passThrough ? undefined : entry?.pricing,
    abilities: {
      baseId: id,
      claude,
      // The SDK takes `[1m]` at its word, so on another model it would never compact.
      useExtendedContext: useExtendedContext && claude && takesExtendedContext(id),
      vision: traits.vision ?? true,
      pdf: own.pdf ?? (traits.pdf === true && traits.vision !== false),
      reasoning: traits.reasoning ?? true,
      structuredOutput: traits.structuredOutput ?? true,
      webSearch: format === "anthropic" && (traits.webSearch ?? (claude && !preset)),
      effort: own.effort,
      quirks: { ...DEFAULT_QUIRKS, ...traits.quirks },
    },
  };
}

function outputLimit(configured: number | undefined, cap: number, window: number, claude: boolean): number {
  if (configured !== undefined && configured < window) return configured;
  // Claude stops at the end of its window, where other models refuse a request that might not fit.
  return Math.ceil(claude ? Math.min(cap, window / 3) : Math.min(cap, ROOMY_OUTPUT, window / 4));
}
