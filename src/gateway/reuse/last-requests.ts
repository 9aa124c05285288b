import type { JsonObject } from "../../contracts/json.ts";
import type { ExchangeOptions } from "../formats/exchange.ts";
import type { MessagesRequest } from "../formats/messages.ts";
import { checkMessagesRequest, parseMessagesRequest } from "../formats/request.ts";
import { type Lists, reread } from "./reread.ts";
import { rewrite, type WrittenLists } from "./rewrite.ts";

export interface ReadRequest extends Pick<ExchangeOptions, "serialize"> {
  request: MessagesRequest;
}

interface Entry {
  key: string;
  routeId: string;
  /** The thread has sent no other request, and may never. */
  isFirst: boolean;
  read: Lists;
  written: WrittenLists | undefined;
  readWeight: number;
  writtenWeight: number;
  expiry: NodeJS.Timeout;
}

const MAX_WEIGHT = 96 * 2 ** 20;
const ENTRY_WEIGHT = 16 * 1024;
/** About as long as providers keep a prompt cached. */
const KEEP_MS = 5 * 60_000;

/**
 * An agent sends its whole history at every step. This keeps each thread's last request, as it was read and as it was
 * sent on, so that only what is new gets parsed and serialised. Every check and all of translation still run each
 * time, and reuse rests on comparing content, so what is kept can change the cost of a request but never its result.
 */
export class LastRequests {
  readonly #maxWeight: number;
  /** The least recently used first. */
  readonly #entries = new Map<string, Entry>();
  /** By route. A new thread starts from it, since it likely has the same tools and system prompt. */
  readonly #newest = new Map<string, Entry>();
  #weight = 0;
  /** A request's chunks are joined here, which spares each one the mapping and freeing of that much memory. */
  #joined: WeakRef<Buffer> | undefined;

  constructor(maxWeight = MAX_WEIGHT) {
    this.#maxWeight = maxWeight;
  }

  /** About the bytes of memory that are held. */
  get weight(): number {
    return this.#weight;
  }

  /** Throws as `parseMessagesRequest` does. Nothing that one route sent is ever used for another. */
  read(routeId: string, thread: string, chunks: readonly Buffer[]): ReadRequest {
    const key = `${routeId} ${thread}`;
    const own = this.#entries.get(key);
    const newest = this.#newest.get(routeId);
    const before = own?.read.length ? own : newest;
    const bytes = this.#join(chunks);
    // A request weighs at least three times its size, so a larger one could not be kept.
    const reading = bytes.length * 3 < this.#maxWeight ? reread(bytes, before?.read ?? []) : undefined;
    if (!reading) return { request: parseMessagesRequest(bytes) };
    const request = checkMessagesRequest(reading.body);

    const entry: Entry = {
      key,
      routeId,
      isFirst: !own,
      read: reading.lists,
      written: before?.written,
      readWeight: reading.weight + ENTRY_WEIGHT,
      writtenWeight: before?.writtenWeight ?? 0,
      expiry: this.#forgetLater(key),
    };
    this.#forget(key);
    if (newest?.isFirst && newest !== own) this.#empty(newest);
    this.#entries.set(key, entry);
    this.#newest.set(routeId, entry);
    this.#addWeight(entry, entry.readWeight + entry.writtenWeight);
    return { request, serialize: (body) => this.#write(entry, body) };
  }

  forgetRoute(routeId: string): void {
    for (const [key, entry] of this.#entries) if (entry.routeId === routeId) this.#forget(key);
  }

  #write(entry: Entry, body: JsonObject): Buffer[] {
    const { pieces, lists, weight } = rewrite(body, entry.written);
    if (this.#entries.get(entry.key) === entry && entry.read.length > 0) {
      const added = weight - entry.writtenWeight;
      entry.written = lists;
      entry.writtenWeight = weight;
      this.#addWeight(entry, added);
    }
    return pieces;
  }

  /** An entry that is too heavy by itself goes alone. */
  #addWeight(entry: Entry, added: number): void {
    this.#weight += added;
    if (entry.readWeight + entry.writtenWeight > this.#maxWeight) this.#forget(entry.key);
    for (const oldest of this.#entries.keys()) {
      if (this.#weight <= this.#maxWeight) return;
      this.#forget(oldest);
    }
  }

  /** Leaves only the fact that the thread was seen, so that requests which nothing follows do not pile up. */
  #empty(entry: Entry): void {
    this.#weight -= entry.readWeight + entry.writtenWeight - ENTRY_WEIGHT;
    Object.assign(entry, { read: [], written: undefined, readWeight: ENTRY_WEIGHT, writtenWeight: 0 });
  }

  #forgetLater(key: string): NodeJS.Timeout {
    return setTimeout(() => this.#forget(key), KEEP_MS).unref();
  }

  #forget(key: string): void {
    const entry = this.#entries.get(key);
    if (!entry) return;
    clearTimeout(entry.expiry);
    this.#entries.delete(key);
    this.#weight -= entry.readWeight + entry.writtenWeight;
    if (this.#newest.get(entry.routeId) === entry) this.#newest.delete(entry.routeId);
  }

  /** Good until the next call. */
  #join(chunks: readonly Buffer[]): Buffer {
    const size = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
    let joined = this.#joined?.deref();
    if (!joined || joined.length < size) {
      joined = Buffer.allocUnsafeSlow(Math.ceil(size * 1.25));
      this.#joined = new WeakRef(joined);
    }
    let end = 0;
    for (const chunk of chunks) end += chunk.copy(joined, end);
    return joined.subarray(0, size);
  }
}
