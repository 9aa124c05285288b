import { LRUCache } from "lru-cache";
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
  /** The thread has sent no other request, and may never. */
  isFirst: boolean;
  read: Lists;
  written?: WrittenLists;
  readWeight: number;
  writtenWeight: number;
}

const MAX_WEIGHT = 96 * 2 ** 20;
const ENTRY_WEIGHT = 16 * 1024;
/** About as long as providers keep a prompt cached. */
const KEEP_MS = 5 * 60_000;
/** Only the fact that a thread was seen, so that requests which nothing follows do not pile up. */
const SEEN: Entry = { isFirst: false, read: [], readWeight: 0, writtenWeight: 0 };

/**
 * An agent sends its whole history at every step. This keeps each thread's last request, as it was read and as it was
 * sent on, so that only what is new gets parsed and serialised. Every check and all of translation still run each
 * time, and reuse rests on comparing content, so what is kept can change the cost of a request but never its result.
 */
export class LastRequests {
  readonly #entries: LRUCache<string, Entry>;
  /** The key of each route's newest. A new thread starts from it, since it likely has the same tools and system prompt. */
  readonly #newest = new Map<string, string>();

  constructor(maxSize = MAX_WEIGHT) {
    const sizeCalculation = (entry: Entry): number => ENTRY_WEIGHT + entry.readWeight + entry.writtenWeight;
    this.#entries = new LRUCache({ maxSize, sizeCalculation, ttl: KEEP_MS, ttlAutopurge: true });
  }

  /** About the bytes of memory that are held. */
  get weight(): number {
    return this.#entries.calculatedSize;
  }

  /** Throws as `parseMessagesRequest` does. Nothing that one route sent is ever used for another. */
  read(routeId: string, thread: string, bytes: Buffer): ReadRequest {
    const key = `${routeId} ${thread}`;
    const own = this.#entries.get(key);
    const newestKey = this.#newest.get(routeId) ?? key;
    const newest = this.#entries.peek(newestKey);
    const before = own?.read.length ? own : newest;
    // A request weighs at least three times its size, so a larger one could not be kept.
    const reading = bytes.length * 3 < this.#entries.maxSize ? reread(bytes, before?.read ?? []) : undefined;
    if (!reading) return { request: parseMessagesRequest(bytes) };
    const request = checkMessagesRequest(reading.body);

    let entry: Entry = { ...SEEN, ...before, isFirst: !own, read: reading.lists, readWeight: reading.weight };
    if (newest?.isFirst && newest !== own) this.#entries.set(newestKey, SEEN);
    this.#entries.set(key, entry);
    this.#newest.set(routeId, key);
    const serialize = (body: JsonObject): Buffer[] => {
      const { pieces, lists, weight } = rewrite(body, entry.written);
      if (this.#entries.peek(key) === entry) {
        // A new object, since the cache weighs each only once.
        entry = { ...entry, written: lists, writtenWeight: weight };
        this.#entries.set(key, entry);
      }
      return pieces;
    };
    return { request, serialize };
  }

  forgetRoute(routeId: string): void {
    this.#newest.delete(routeId);
    for (const key of [...this.#entries.keys()]) if (key.startsWith(`${routeId} `)) this.#entries.delete(key);
  }
}
