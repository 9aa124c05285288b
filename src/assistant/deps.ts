import type { ConfigSource } from "../config/config-source.ts";
import type { Environment } from "../contracts/environment.ts";
import type { Logger } from "../contracts/logger.ts";
import type { RouteOpener } from "../gateway/route.ts";
import type { Reaper } from "../processes/reaper.ts";
import type { ProviderRegistry } from "../providers/registry.ts";
import type { UpstreamClient } from "../providers/upstream.ts";
import type { Dialogs } from "../sessions/dialogs/dialogs.ts";
import type { EventFeed } from "../sessions/log/feed.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Store } from "../store/store.ts";

/** What the assistant needs of its host. */
export interface AssistantDeps {
  /** The data folder. */
  home: string;
  env: Environment;
  logger: Logger;
  config: ConfigSource;
  store: Store;
  upstream: UpstreamClient;
  providers: ProviderRegistry;
  gateway: RouteOpener;
  reaper: Reaper;
  sessions: Sessions;
  dialogs: Dialogs;
  feed: Pick<EventFeed, "tap">;
}
