import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import { prepareDataFolder } from "./data-folder.ts";
import type { Store } from "./store.ts";
import { WorkerClient } from "./worker-client.ts";
import type { MethodNames } from "./worker-protocol.ts";

export interface StoreOptions {
  /** The data folder. It is created if it is missing. */
  home: string;
  /** A `postgres://` URL. Without one, the store is a SQLite file in `home`. */
  databaseUrl?: string | undefined;
}

/** Opens the store on a thread of its own, so that no lock is ever held across the caller's event loop. */
export async function openStore({ home, databaseUrl }: StoreOptions): Promise<Store> {
  const location = prepareDataFolder(home, databaseUrl);
  const client = new WorkerClient(startWorker());
  const methods = await client.request<MethodNames>({ type: "open", location }).catch(async (error: unknown) => {
    await client.close();
    throw error;
  });
  const tables = Object.entries(methods).map(([table, names]) => [
    table,
    Object.fromEntries(
      names.map((method) => [method, (...args: unknown[]) => client.request({ type: "call", table, method, args })]),
    ),
  ]);
  const lifeCycle: Pick<Store, "watch" | "close"> = {
    watch: (listener) => client.watch(listener),
    close: () => client.close(),
  };
  return { ...Object.fromEntries(tables), ...lifeCycle };
}

function startWorker(): Worker {
  // The host's flags (--input-type, loaders) and NODE_OPTIONS are meant for its own entry point.
  return new Worker(createRequire(import.meta.url).resolve("#dist/store/worker.js"), { execArgv: [], env: {} });
}
