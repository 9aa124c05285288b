import { RoundhouseError } from "../contracts/errors.ts";
import type { StoredEvent } from "../contracts/events.ts";
import { withTimeLimit } from "../contracts/time-limit.ts";
import type { Store } from "../store/store.ts";
import type { EventFeed } from "./log/feed.ts";
import type { Leases } from "./runner/leases.ts";
import type { ProcessLimiter } from "./runner/process-limiter.ts";

export interface Load {
  /** Sessions whose lease this process holds: those with work under way. */
  owned: number;
  subprocesses: number;
  /** Sessions that wait for the cap on subprocesses. */
  queued: number;
}

type Deps = { store: Pick<Store, "leases">; feed: EventFeed; leases: Leases; limiter: ProcessLimiter };

const READY_WITHIN_MS = 2000;

/** How this process is doing, for its operator. */
export class HostStats {
  readonly #deps: Deps;
  #probe: Promise<unknown> | undefined;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  load(): Load {
    const { leases, limiter } = this.#deps;
    return { owned: leases.count, ...limiter.usage() };
  }

  /** Calls back with each event that this process stores, so that several processes' counts add up. */
  onStored(listener: (event: StoredEvent) => void): () => void {
    return this.#deps.feed.tap(listener);
  }

  /** Throws unless the database answers now. */
  async checkReady(): Promise<void> {
    // A read waits out a restart of the database, and probes must not pile up behind it.
    this.#probe ??= this.#deps.store.leases.holder("").finally(() => {
      this.#probe = undefined;
    });
    await withTimeLimit(READY_WITHIN_MS, this.#probe, new RoundhouseError("storage", "The database does not answer"));
  }
}
