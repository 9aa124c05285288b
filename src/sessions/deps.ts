import type { ConfigSource } from "../config/config-source.ts";
import type { Logger } from "../contracts/logger.ts";
import type { EngineDispatcher } from "../engines/dispatcher.ts";
import type { Store } from "../store/store.ts";
import type { McpProviderRegistry } from "../tools/registry.ts";
import type { Responders } from "./dialogs/responders.ts";
import type { EventFeed } from "./log/feed.ts";
import type { RoleOptionsSource } from "./role-options.ts";
import type { Leases } from "./runner/leases.ts";
import type { ProcessLimiter } from "./runner/process-limiter.ts";

/** What all sessions of a host share. */
export interface SessionDeps {
  store: Store;
  config: Pick<ConfigSource, "current">;
  engines: EngineDispatcher;
  tools: Pick<McpProviderRegistry, "refresh" | "presented">;
  feed: EventFeed;
  leases: Leases;
  limiter: ProcessLimiter;
  responders: Responders;
  roleOptionsOf: RoleOptionsSource;
  logger: Logger;
}
