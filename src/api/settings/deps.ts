import type { ConfigSource } from "../../config/config-source.ts";
import type { Environment } from "../../contracts/environment.ts";
import type { KeyPool } from "../../providers/key-pool.ts";
import type { ProviderRegistry } from "../../providers/registry.ts";
import type { UpstreamClient } from "../../providers/upstream.ts";
import type { Store } from "../../store/store.ts";

/** What the settings services need of a host. */
export interface SettingsDeps {
  readonly env: Environment;
  readonly config: ConfigSource;
  readonly store: Store;
  readonly upstream: UpstreamClient;
  readonly providers: ProviderRegistry;
  readonly keyPool: KeyPool;
}
