import type { ConfigSource } from "../config/config-source.ts";
import type { Logger } from "../contracts/logger.ts";
import type { EngineDispatcher } from "../engines/dispatcher.ts";
import type { Store } from "../store/store.ts";
import type { McpProviderRegistry } from "../tools/registry.ts";
import type { Audience } from "./dialogs/audience.ts";
import type { Leases } from "./driving/leases.ts";
import type { Slots } from "./driving/slots.ts";
import type { EventFeed } from "./log/feed.ts";
import type { Outfitter } from "./outfit.ts";

/** What all sessions of a host share. */
export interface SessionParts {
  store: Store;
  config: Pick<ConfigSource, "current">;
  engines: EngineDispatcher;
  tools: Pick<McpProviderRegistry, "refresh" | "presented">;
  feed: EventFeed;
  leases: Leases;
  slots: Slots;
  audience: Audience;
  outfitOf: Outfitter;
  logger: Logger;
}
