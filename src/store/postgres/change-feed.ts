import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import pg from "pg";
import type { Database } from "../database.ts";
import type { StoreChange } from "../store.ts";

const CHANNEL = "roundhouse";
/** Covers a wake-up that was never sent or heard. */
const POLL_MS = 1000;
/** Every node hears every wake-up. This bounds how often one sends and looks, however busy the others are. */
const LEAST_GAP_MS = 50;

/** Follows the `changes` table. LISTEN and NOTIFY only say when to look. */
export class ChangeFeed {
  readonly #config: pg.ClientConfig;
  readonly #read: Database["read"];
  readonly #origin: string;
  readonly #notify = coalesced(() =>
    this.#read((db) => sql`select pg_notify(${CHANNEL}, ${this.#origin})`.execute(db)),
  );
  #listening: pg.Client | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(config: pg.ClientConfig, read: Database["read"], origin: string) {
    this.#config = config;
    this.#read = read;
    this.#origin = origin;
  }

  /** Call after the commit: a NOTIFY inside a transaction makes all the server's commits wait in line. */
  wakeOthers(): void {
    void this.#notify.run();
  }

  async follow(listener: (changes: StoreChange[]) => void): Promise<void> {
    let { snapshot } = await this.#since(null);
    const poll = coalesced(async () => {
      const next = await this.#since(snapshot);
      snapshot = next.snapshot;
      if (next.changes) listener(next.changes);
    });
    const check = async (): Promise<void> => {
      if (!this.#listening) await this.#listen(poll.run);
      await poll.run();
    };
    this.#timer = setInterval(check, POLL_MS);
    await check();
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await this.#notify.settled();
    await this.#listening?.end();
  }

  /** Ids are given out before commit, so a later row can appear first. Snapshots tell exactly what is new. */
  async #since(snapshot: string | null): Promise<{ snapshot: string; changes: StoreChange[] | null }> {
    const seen = sql`${snapshot}::pg_snapshot`;
    const changes = sql<StoreChange[] | null>`(
      select json_agg(change::json order by id) from changes
      where origin <> ${this.#origin} and (
        xid >= pg_snapshot_xmax(${seen}) and xid < pg_snapshot_xmax(pg_current_snapshot())
        or xid = any(array(select pg_snapshot_xip(${seen})))))`;
    const current = sql<string>`pg_current_snapshot()::text`;
    return this.#read((db) =>
      db.selectNoFrom([current.as("snapshot"), changes.as("changes")]).executeTakeFirstOrThrow(),
    );
  }

  async #listen(wake: () => void): Promise<void> {
    const client = new pg.Client(this.#config);
    const drop = (): void => {
      if (this.#listening === client) this.#listening = undefined;
      void client.end();
    };
    this.#listening = client.on("error", drop).on("notification", ({ payload }) => {
      if (payload !== this.#origin) wake();
    });
    await client
      .connect()
      .then(() => client.query(`listen ${CHANNEL}`))
      .catch(drop);
  }
}

/** Runs `job` once more for any number of calls made while it runs or rests. A failure is left to the next poll. */
function coalesced(job: () => Promise<unknown>): { run(): Promise<void>; settled(): Promise<void> } {
  let last = Promise.resolve();
  let waiting = false;
  let restedAt = 0;
  return {
    settled: () => last,
    run() {
      if (waiting) return last;
      waiting = true;
      last = last.then(async () => {
        const restMs = restedAt - performance.now();
        if (restMs > 0) await sleep(restMs);
        restedAt = performance.now() + LEAST_GAP_MS;
        waiting = false;
        await job().catch(() => {});
      });
      return last;
    },
  };
}
