import { randomUUID } from "node:crypto";
import pLimit from "p-limit";
import { toErrorInfo } from "../contracts/errors.ts";
import type { LedgerEntry, RequestBodies } from "../contracts/ledger.ts";
import type { Logger } from "../contracts/logger.ts";
import type { FinalEntry, LedgerTable, Reservation, SpendingLimit, Store } from "../store/store.ts";

const BATCH_DELAY_MS = 100;
const RETRY_DELAY_MS = 5000;
const RENEW_EVERY_MS = 3000;
/** How long after its process has died a request begins to count as spent. */
const RESERVATION_TTL_MS = 10_000;

/** What a request in flight leaves as its error if it never ends. */
export const CUT_BY_CRASH = "Roundhouse stopped during this request.";

/** A request in flight. */
export interface OpenRequest extends Omit<Reservation, "entry"> {
  /** Its row, should the process die now. */
  entry(): LedgerEntry;
}

type LedgerStore = Pick<Store, "ledger" | "requestBodies">;

/** Writes rows in batches, so that no reply waits for the database. Rows that it refuses are kept for the next batch. */
export class Ledger {
  readonly #store: LedgerStore;
  readonly #logger: Logger;
  readonly #unwritten: FinalEntry[] = [];
  readonly #released: string[] = [];
  readonly #open = new Map<string, { request: OpenRequest; renewAt: number }>();
  #timer: NodeJS.Timeout | undefined;
  #renewal: NodeJS.Timeout | undefined;
  readonly #inTurn = pLimit(1);

  constructor(store: LedgerStore, logger: Logger) {
    this.#store = store;
    this.#logger = logger;
  }

  /** Notes a request that no cap holds back. It is stored with the next batch, unless it has ended by then. */
  open(request: OpenRequest): void {
    this.#keepOpen(request, 0);
    this.#writeAfter(BATCH_DELAY_MS);
  }

  /** Opens a request if every limit has room, by what all processes have spent and reserved. */
  async reserve(request: OpenRequest, limits: SpendingLimit[]): ReturnType<LedgerTable["reserve"]> {
    await this.flush();
    const outcome = await this.#store.ledger.reserve(toReservation(request), limits, RESERVATION_TTL_MS);
    if (outcome.granted) this.#keepOpen(request, performance.now());
    return outcome;
  }

  /** With a `reservationId`, it takes the place of that open request. */
  add({ reservationId, ...entry }: FinalEntry): void {
    this.#unwritten.push(this.#end(reservationId) ? { ...entry, reservationId } : entry);
    this.#writeAfter(BATCH_DELAY_MS);
  }

  /** Ends an open request that leaves no row of its own. */
  release(reservationId: string): void {
    if (!this.#end(reservationId)) return;
    this.#released.push(reservationId);
    this.#writeAfter(BATCH_DELAY_MS);
  }

  /** Returns their id. They are written before the row that names them, and are not worth a second try. */
  addBodies(sessionId: string, bodies: RequestBodies): string {
    const bodiesId = randomUUID();
    const write = this.#inTurn(() => this.#store.requestBodies.add(sessionId, bodiesId, bodies));
    write.catch((error: unknown) =>
      this.#logger.warn({ error: toErrorInfo(error) }, "A request's bodies were not kept"),
    );
    return bodiesId;
  }

  writeNow(): void {
    this.flush().catch((error: unknown) => this.#report(error));
  }

  /** The table, once it has the last row added here. Throws if the database refuses that. */
  async upToDate(): Promise<Pick<LedgerTable, "list" | "lastReplies">> {
    await this.flush();
    return this.#store.ledger;
  }

  async close(): Promise<void> {
    await this.flush().catch((error: unknown) => this.#report(error));
    clearTimeout(this.#timer);
    clearInterval(this.#renewal);
  }

  flush(): Promise<void> {
    const write = this.#inTurn(() => this.#write());
    write.catch(() => this.#writeAfter(RETRY_DELAY_MS));
    return write;
  }

  /** `renewAt` is 0 while the store has not heard of it. */
  #keepOpen(request: OpenRequest, renewAt: number): void {
    this.#open.set(request.reservationId, { request, renewAt });
    this.#renewal ??= setInterval(() => this.writeNow(), RENEW_EVERY_MS).unref();
  }

  /** Whether the store may have its reservation. */
  #end(reservationId = ""): boolean {
    const isStored = Boolean(this.#open.get(reservationId)?.renewAt);
    this.#open.delete(reservationId);
    return isStored;
  }

  #writeAfter(delayMs: number): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.writeNow();
    }, delayMs);
  }

  async #write(): Promise<void> {
    const { ledger } = this.#store;
    await drain(this.#unwritten, (entries) => ledger.add(entries));
    await drain(this.#released, (ids) => ledger.release(ids));
    const now = performance.now();
    const due = [...this.#open.values()].filter(({ renewAt }) => renewAt <= now);
    if (due.length === 0) return;
    for (const open of due) open.renewAt = now + RENEW_EVERY_MS / 2;
    const reservations = due.map(({ request }) => toReservation(request));
    await ledger.renew(reservations, RESERVATION_TTL_MS);
  }

  #report(error: unknown): void {
    this.#logger.error({ error: toErrorInfo(error), rows: this.#unwritten.length }, "The ledger could not be written");
  }
}

function toReservation(request: OpenRequest): Reservation {
  return { ...request, entry: request.entry() };
}

async function drain<Item>(queue: Item[], write: (items: Item[]) => Promise<void>): Promise<void> {
  const batch = queue.slice();
  if (batch.length === 0) return;
  await write(batch);
  queue.splice(0, batch.length);
}
