import { randomUUID } from "node:crypto";
import { toErrorInfo } from "../contracts/errors.ts";
import type { LedgerEntry, RequestBodies } from "../contracts/ledger.ts";
import type { Logger } from "../contracts/logger.ts";
import type { LedgerFilter, Store } from "../store/store.ts";

const BATCH_DELAY_MS = 100;
const RETRY_DELAY_MS = 5000;

/** Writes rows in batches, so that no reply waits for the database. Rows that it refuses are kept for the next batch. */
export class Ledger {
  readonly #store: Pick<Store, "ledger" | "requestBodies">;
  readonly #logger: Logger;
  #unwritten: LedgerEntry[] = [];
  #timer: NodeJS.Timeout | undefined;
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(store: Pick<Store, "ledger" | "requestBodies">, logger: Logger) {
    this.#store = store;
    this.#logger = logger;
  }

  add(entry: LedgerEntry): void {
    this.#unwritten.push(entry);
    this.#writeAfter(BATCH_DELAY_MS);
  }

  /** Returns their id. They are written before the row that names them, and are not worth a second try. */
  addBodies(sessionId: string, bodies: RequestBodies): string {
    const bodiesId = randomUUID();
    this.#lastWrite = this.#lastWrite
      .then(() => this.#store.requestBodies.add(sessionId, bodiesId, bodies))
      .catch((error: unknown) => this.#logger.warn({ error: toErrorInfo(error) }, "A request's bodies were not kept"));
    return bodiesId;
  }

  writeNow(): void {
    this.flush().catch((error: unknown) => this.#report(error));
  }

  /** Dollars spent by every process, up to the last row added here. Throws if the database cannot say. */
  async spent(filter: LedgerFilter): Promise<number> {
    await this.flush();
    return this.#store.ledger.cost(filter);
  }

  async close(): Promise<void> {
    await this.flush().catch((error: unknown) => this.#report(error));
    clearTimeout(this.#timer);
  }

  #writeAfter(delayMs: number): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.writeNow();
    }, delayMs);
  }

  flush(): Promise<void> {
    const write = this.#lastWrite.then(() => this.#write());
    this.#lastWrite = write.catch(() => this.#writeAfter(RETRY_DELAY_MS));
    return write;
  }

  async #write(): Promise<void> {
    const batch = this.#unwritten.slice();
    if (batch.length === 0) return;
    await this.#store.ledger.add(batch);
    this.#unwritten = this.#unwritten.slice(batch.length);
  }

  #report(error: unknown): void {
    this.#logger.error({ error: toErrorInfo(error), rows: this.#unwritten.length }, "The ledger could not be written");
  }
}
