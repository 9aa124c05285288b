import { RoundhouseError } from "../../contracts/errors.ts";
import { endsBlock, type LiveEvent, type SessionEvent, type StoredEvent } from "../../contracts/events.ts";
import type { EventTable } from "../../store/store.ts";
import { readEvents } from "./read-events.ts";

export type FeedItem =
  | { kind: "stored"; event: StoredEvent }
  /** `afterSeq` is the last event that the session's owner had stored. */
  | { kind: "live"; event: LiveEvent; afterSeq: number }
  /** The store holds events that did not pass through this process. */
  | { kind: "written"; sessionId: string; fromSeq: number }
  | { kind: "failed"; error: unknown };

const MAX_BACKLOG = 2000;

/**
 * One reader's place in the feed. It gets each stored event once and in order, whatever it missed being read from the
 * store, so a slow reader costs a bounded backlog and holds up no one.
 */
export class Follower {
  readonly #table: EventTable;
  readonly #start: { sessionId: string; after: number } | undefined;
  #backlog: FeedItem[] = [];
  #notify: (() => void) | undefined;
  #ended = false;
  readonly #places = new Map<string, { seq: number; blockSeq: number }>();
  #missedDeltas = false;

  /** Without `start` it follows every session, from now on. */
  constructor(table: EventTable, start?: { sessionId: string; after: number }) {
    this.#table = table;
    this.#start = start;
    if (!start) return;
    this.#places.set(start.sessionId, { seq: start.after, blockSeq: 0 });
    this.#backlog.push({ kind: "written", sessionId: start.sessionId, fromSeq: 0 });
  }

  push(item: FeedItem): void {
    if (this.#backlog.length >= MAX_BACKLOG) this.#dropBacklog();
    this.#backlog.push(item);
    this.#notify?.();
  }

  /** The reader still gets what is in the backlog. */
  end(): void {
    this.#ended = true;
    this.#notify?.();
  }

  async *read(): AsyncGenerator<SessionEvent> {
    while (this.#backlog.length > 0 || !this.#ended) {
      const item = this.#backlog.shift();
      if (item) yield* this.#eventsFor(item);
      else await this.#nextItem();
    }
  }

  #nextItem(): Promise<void> {
    return new Promise((resolve) => {
      this.#notify = resolve;
    });
  }

  #dropBacklog(): void {
    this.#missedDeltas = true;
    const error = new RoundhouseError("conflict", "The reader fell too far behind the host's events", {
      remedy: "List the sessions again and start a new stream.",
    });
    this.#backlog = [
      this.#start ? { kind: "written", sessionId: this.#start.sessionId, fromSeq: 0 } : { kind: "failed", error },
    ];
  }

  async *#eventsFor(item: FeedItem): AsyncGenerator<SessionEvent> {
    if (item.kind === "failed") throw item.error;
    if (item.kind === "written") return yield* this.#catchUp(item.sessionId, item.fromSeq);
    const { sessionId } = item.event;
    if (item.kind === "live") {
      const stale = this.#missedDeltas || item.afterSeq < (this.#places.get(sessionId)?.blockSeq ?? 0);
      if (!stale || !("text" in item.event)) yield item.event;
      return;
    }
    const { event } = item;
    if (endsBlock(event)) this.#missedDeltas = false;
    const place = this.#placeIn(sessionId, event.seq);
    if (event.seq > place.seq + 1) yield* this.#catchUp(sessionId, event.seq);
    if (event.seq === place.seq + 1) yield this.#pass(event);
  }

  async *#catchUp(sessionId: string, fromSeq: number): AsyncGenerator<StoredEvent> {
    if (this.#ended) return;
    const after = this.#placeIn(sessionId, fromSeq).seq;
    for await (const event of readEvents(this.#table, sessionId, { after })) yield this.#pass(event);
  }

  #placeIn(sessionId: string, firstSeq: number): { seq: number; blockSeq: number } {
    const place = this.#places.get(sessionId) ?? { seq: firstSeq - 1, blockSeq: 0 };
    this.#places.set(sessionId, place);
    return place;
  }

  #pass(event: StoredEvent): StoredEvent {
    const place = this.#placeIn(event.sessionId, event.seq);
    place.seq = event.seq;
    if (endsBlock(event)) place.blockSeq = event.seq;
    return event;
  }
}
