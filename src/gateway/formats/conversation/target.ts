import type { ResolvedModel } from "../../../providers/resolved.ts";
import { CallIds } from "../call-ids.ts";
import type { Cacheable } from "../messages.ts";
import { Origin } from "../origin.ts";
import { ToolNames } from "../tool-names.ts";

/** What the history pass may leave for the encoder. */
export interface Accepts {
  /** Messages with the role `system`. Otherwise they become user text. */
  systemMessages: boolean;
  /** Images and PDFs inside a tool result. Otherwise they follow the results. */
  mediaInResults: boolean;
}

/** Records a part of the request that the provider cannot be given. */
export type Drop = (what: string, why: string) => void;

/** The model that one exchange is for, with what both directions of its translation share. */
export interface Target {
  model: ResolvedModel;
  accepts: Accepts;
  /** It speaks Anthropic Messages. */
  relay: boolean;
  /** It also takes Anthropic's own block types and tools. */
  betas: boolean;
  cacheMarkers: boolean;
  origin: Origin;
  callIds: CallIds;
  toolNames: ToolNames;
  drop: Drop;
}

export function createTarget(model: ResolvedModel, accepts: Accepts, drop: Drop): Target {
  const origin = new Origin(model);
  const relay = model.provider.format === "anthropic";
  const betas = relay && model.quirks.anthropicBetas;
  return {
    model,
    accepts,
    relay,
    betas,
    cacheMarkers: model.quirks.cacheMarkers || betas || origin.native,
    origin,
    callIds: new CallIds(origin, model.quirks.callIds),
    toolNames: new ToolNames(origin.native),
    drop,
  };
}

/** Leaves out the item's cache marker unless the provider takes them. */
export function fitCacheMarker<Item extends Cacheable>(item: Item, target: Target): Item {
  if (item.cache_control === undefined || target.cacheMarkers) return item;
  target.drop("cache_control", "the provider takes no cache markers");
  const { cache_control: _, ...rest } = item;
  return rest as Item;
}
