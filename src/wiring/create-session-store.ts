import { resolveHome } from "../config/home.ts";
import { type CountingSessionStore, sessionStoreOn } from "../engines/claude-sdk/transcript/session-store.ts";
import { openStore } from "../store/open-store.ts";
import type { CoreOptions } from "./core.ts";

/** A `sessionStore` for the SDK that holds its database open until it is closed. */
export interface StandaloneSessionStore extends CountingSessionStore {
  close(): Promise<void>;
}

/** The SDK's `sessionStore` option, on SQLite or Postgres, for an app that calls the SDK itself. */
export async function createSessionStore(
  options: Pick<CoreOptions, "home" | "env"> = {},
): Promise<StandaloneSessionStore> {
  const { env = process.env } = options;
  const home = resolveHome(env, options.home);
  const store = await openStore({ home, databaseUrl: env.ROUNDHOUSE_DATABASE_URL || undefined });
  return { ...sessionStoreOn(store.transcripts), close: () => store.close() };
}
