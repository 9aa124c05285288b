import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import type { Dialect, Queries, Transaction } from "../database.ts";
import type { StoreChange } from "../store.ts";

const KEPT_MS = 24 * 60 * 60 * 1000;
const PRUNE_EVERY = 256;

/** What one store has announced to the others. A day of it is kept, for a process that was paused or cut off. */
export class ChangeLog {
  readonly origin = randomUUID().slice(-12);
  readonly #dialect: Dialect;
  #writes = 0;

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
  }

  /** Runs `work` in the transaction that is open on `db`, and adds its announcements to that transaction. */
  async record<Result>(
    db: Queries,
    work: (transaction: Transaction) => Promise<Result>,
  ): Promise<{ result: Result; announced: boolean }> {
    const changes: StoreChange[] = [];
    const result = await work({ db, dialect: this.#dialect, announce: (change) => changes.push(change) });
    if (changes.length === 0) return { result, announced: false };
    const rows = changes.map((change) => ({
      origin: this.origin,
      at: this.#dialect.now,
      change: JSON.stringify(change),
    }));
    await db.insertInto("changes").values(rows).execute();
    // After the insert, so that the table is never empty and SQLite never gives an id twice.
    if (this.#writes++ % PRUNE_EVERY === 0) await this.#prune(db);
    return { result, announced: true };
  }

  async #prune(db: Queries): Promise<void> {
    const oldest = db
      .selectFrom("changes")
      .select("id")
      .orderBy("id")
      .limit(PRUNE_EVERY * 4);
    await db
      .deleteFrom("changes")
      .where("id", "in", oldest)
      .where("at", "<", sql<number>`${this.#dialect.now} - ${KEPT_MS}`)
      .execute();
  }
}
