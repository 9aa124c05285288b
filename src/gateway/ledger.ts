import { toErrorInfo } from "../contracts/errors.ts";
import type { LedgerEntry } from "../contracts/ledger.ts";
import type { Logger } from "../contracts/logger.ts";
import type { LedgerFilter, LedgerTable } from "../store/store.ts";

const BATCH_DELAY_MS = 100;
const RETRY_DELAY_MS = 5000;

/** Writes rows in batches, so that no reply waits for the database. Rows that it refuses are kept for the next batch. */
export class Ledger {
  readonly #table: LedgerTable;
  readonly #logger: Logger;
  #unwritten: LedgerEntry[] = [];
  #timer: NodeJS.Timeout | undefined;
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(table: LedgerTable, logger: Logger) {
    this.#table = table;
    this.#logger = logger;
  }

  add(entry: LedgerEntry): void {
    this.#unwritten.push(entry);
    this.#writeAfter(BATCH_DELAY_MS);
  }

  writeNow(): void {
    this.#flush().catch((error: unknown) => this.#report(error));
  }

  /** Dollars spent by every process, up to the last row added here. Throws if the database cannot say. */
  async spent(filter: LedgerFilter): Promise<number> {
    await this.#flush();
    return (await this.#table.totals(filter)).costUsd ?? 0;
  }

  async close(): Promise<void> {
    await this.#flush().catch((error: unknown) => this.#report(error));
    clearTimeout(this.#timer);
  }

  #writeAfter(delayMs: number): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.writeNow();
    }, delayMs);
  }

  #flush(): Promise<void> {
    const write = this.#lastWrite.then(() => this.#write());
    this.#lastWrite = write.catch(() => this.#writeAfter(RETRY_DELAY_MS));
    return write;
  }

  async #write(): Promise<void> {
    const batch = this.#unwritten.slice();
    if (batch.length === 0) return;
    await this.#table.add(batch);
    this.#unwritten = this.#unwritten.slice(batch.length);
  }

  #report(error: unknown): void {
    this.#logger.error({ error: toErrorInfo(error), rows: this.#unwritten.length }, "The ledger could not be written");
  }
}
