import type { IncomingHttpHeaders } from "node:http";
import type { ConfigSource } from "../config/config-source.ts";
import type { Logger } from "../contracts/logger.ts";
import type { RequestClass } from "../contracts/models.ts";
import type { KeyPool } from "../providers/key-pool.ts";
import type { ProviderRegistry } from "../providers/registry.ts";
import type { UpstreamClient } from "../providers/upstream.ts";
import type { QuotaTable } from "../store/store.ts";
import type { CustomFormats } from "./formats/index.ts";
import type { Ledger } from "./ledger.ts";
import type { LiveRoute } from "./live-route.ts";
import type { PrefixWatch } from "./prefix-watch.ts";
import type { RetryPolicy } from "./retry-policy.ts";
import type { LastRequests, ReadRequest } from "./reuse/last-requests.ts";

/** Gives a Claude access token in place of the client's own login, or nothing to keep that login. */
export type AccessTokenSource = () => string | null | undefined | Promise<string | null | undefined>;

/** What every request of a gateway shares. */
export interface GatewayServices {
  config: ConfigSource;
  providers: ProviderRegistry;
  keyPool: KeyPool;
  upstream: UpstreamClient;
  ledger: Ledger;
  prefixes: PrefixWatch;
  lastRequests: LastRequests;
  quotas: QuotaTable;
  logger: Logger;
  policy: RetryPolicy;
  formats: CustomFormats | undefined;
  getAccessToken: AccessTokenSource | undefined;
}

/** One request from a client, however many models and attempts it takes. */
export interface Call extends ReadRequest {
  services: GatewayServices;
  route: LiveRoute;
  headers: IncomingHttpHeaders;
  requestClass: RequestClass;
  /** The route's session, or else the one that the client names. */
  sessionId: string | undefined;
  /** Aborts when the client hangs up or the route closes. */
  signal: AbortSignal;
}

/** The same for every request of a conversation, so that they stay on one key and one prompt cache. */
export function conversationKeyOf({ sessionId, route }: Call): string {
  return sessionId ?? route.id;
}
