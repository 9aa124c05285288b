import type { EngineExtras, ProviderEnv } from "../engines/engine.ts";
import type { SessionRecord } from "../store/store.ts";

/** What a session is given for what it is, in whichever process takes it up. It is laid over what an app gave. */
export interface Outfit extends Omit<EngineExtras, "providerEnv"> {
  /** A live agent is replaced before its next turn when this differs. */
  version: string;
  /** Builds the route of one agent, which closes it when it ends. */
  buildRoute?(): Promise<ProviderEnv>;
}

/** Asked before each turn. Undefined for an ordinary session. */
export type Outfitter = (session: SessionRecord) => Promise<Outfit | undefined>;

export function withOutfit(extras: EngineExtras, outfit: Outfit | undefined): EngineExtras {
  if (!outfit) return extras;
  return {
    providerEnv: extras.providerEnv,
    sdkOptions: { ...extras.sdkOptions, ...outfit.sdkOptions },
    mcpProviders: [...(extras.mcpProviders ?? []), ...(outfit.mcpProviders ?? [])],
  };
}
