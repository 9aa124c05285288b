import type { ConfigSource } from "../config/config-source.ts";
import type { Environment } from "../contracts/environment.ts";
import type { Logger } from "../contracts/logger.ts";
import type { Reaper } from "../processes/reaper.ts";
import type { ProviderRegistry } from "../providers/registry.ts";
import type { UpstreamClient } from "../providers/upstream.ts";
import type { SessionReader } from "../store/session-reader.ts";
import type { Store } from "../store/store.ts";

/** What the tools need of their host. */
export interface ToolServices {
  config: ConfigSource;
  store: Pick<Store, "files" | "ledger" | "quotas">;
  reader: SessionReader;
  providers: ProviderRegistry;
  upstream: UpstreamClient;
  reaper: Reaper;
  /** The data folder. */
  home: string;
  env: Environment;
  logger: Logger;
}
