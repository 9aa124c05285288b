import type { RouteOpener } from "../gateway/route.ts";
import type { ProviderRegistry } from "../providers/registry.ts";
import { type CoreOptions, openCore } from "./core.ts";

/** Those of a host's options that the gateway needs. */
export type CreateGatewayOptions = CoreOptions;

/** A gateway with no sessions, tools or engines. */
export interface StandaloneGateway extends RouteOpener {
  readonly url: string;
  readonly providers: ProviderRegistry;
  /** Aborts the requests in flight, writes the ledger and closes the store. */
  close(): Promise<void>;
}

/** Starts the gateway alone, for an app that calls the SDK itself. It does not load the SDK. */
export async function createGateway(options: CreateGatewayOptions = {}): Promise<StandaloneGateway> {
  const { gateway, providers, close } = await openCore(options);
  return { url: gateway.url, providers, openRoute: (route) => gateway.openRoute(route), close };
}
