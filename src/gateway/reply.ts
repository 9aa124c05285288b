import { once } from "node:events";
import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import { RoundhouseError } from "../contracts/errors.ts";
import { foldStream } from "./formats/fold.ts";
import { MAX_BODY_BYTES, sendJson } from "./http.ts";
import type { RetryPolicy } from "./retry-policy.ts";

/** Takes Anthropic's event stream and gives it to the client in the form that it asked for. */
export interface ReplySink {
  /** Once content has left, no other attempt can take its place. */
  readonly committed: boolean;
  /** How many blocks the client has from replies that ended in a mistake, if it has any. */
  readonly resumeAt: number | undefined;
  /** Starts an attempt, and forgets what an earlier one left. */
  begin(headers: OutgoingHttpHeaders): void;
  /** Returns a promise only when the client is behind. */
  write(events: string): Promise<unknown> | undefined;
  /** The attempt ended in a mistake, and the next one goes on with the same message. */
  pause(events: string, blocks: number): void;
  /** The closing events wait until the request's usage has been reported. */
  keepForFinish(events: string): void;
  finish(): void;
}

const PING = 'event: ping\ndata: {"type":"ping"}\n\n';
/** The events of one full socket read fit, so that a client that keeps up never causes a pause. */
const MAX_UNSENT_BYTES = 128 * 1024;

/** Holds the status line until the first content, so that a failure until then keeps its own status. */
export class StreamedReply implements ReplySink {
  committed = false;
  resumeAt: number | undefined;
  readonly #response: ServerResponse;
  readonly #pingIntervalMs: number;
  readonly #signal: AbortSignal;
  #headers: OutgoingHttpHeaders = {};
  #timer: NodeJS.Timeout;
  #silent = true;
  #closing = "";
  /** All that has been written, where nothing may leave before the whole reply is known to be sound. */
  #held: string | undefined;

  constructor(response: ServerResponse, { holdMs, pingIntervalMs }: RetryPolicy, signal: AbortSignal, holds: boolean) {
    if (holds) this.#held = "";
    this.#response = response;
    this.#pingIntervalMs = pingIntervalMs;
    this.#signal = signal;
    this.#timer = setTimeout(() => this.#ping(), holdMs);
    response.once("close", () => clearTimeout(this.#timer));
  }

  begin(headers: OutgoingHttpHeaders): void {
    this.#headers = headers;
    this.#held &&= "";
  }

  write(events: string): Promise<unknown> | undefined {
    if (this.#held !== undefined) {
      this.#held = withinLimit(this.#held + events);
      return undefined;
    }
    this.#open();
    this.committed = true;
    this.#silent = false;
    if (this.#response.write(events) || this.#response.writableLength < MAX_UNSENT_BYTES) return undefined;
    return once(this.#response, "drain", { signal: this.#signal });
  }

  pause(events: string, blocks: number): void {
    if (!this.committed) return;
    this.#response.write(events);
    this.committed = false;
    this.resumeAt = blocks;
  }

  keepForFinish(events: string): void {
    this.#closing = (this.#held ?? "") + events;
  }

  finish(): void {
    this.#open();
    this.#response.end(this.#closing);
  }

  #open(): void {
    if (this.#response.headersSent) return;
    this.#response.writeHead(200, {
      ...this.#headers,
      "content-type": "text/event-stream; charset=utf-8",
      "cache-control": "no-cache",
    });
    clearTimeout(this.#timer);
    this.#timer = setInterval(() => this.#ping(), this.#pingIntervalMs).unref();
  }

  #ping(): void {
    if (this.#response.writableEnded) return;
    this.#open();
    if (this.#silent && !this.#response.writableNeedDrain) this.#response.write(PING);
    this.#silent = true;
  }
}

/** Sends one message at the end, so even a failure after content can be retried. */
export class FoldedReply implements ReplySink {
  readonly committed = false;
  readonly resumeAt = undefined;
  readonly #response: ServerResponse;
  #headers: OutgoingHttpHeaders = {};
  #events = "";

  constructor(response: ServerResponse) {
    this.#response = response;
  }

  begin(headers: OutgoingHttpHeaders): void {
    this.#headers = headers;
    this.#events = "";
  }

  write(events: string): undefined {
    this.#events = withinLimit(this.#events + events);
  }

  pause(): void {}

  keepForFinish(events: string): void {
    this.#events += events;
  }

  finish(): void {
    sendJson(this.#response, 200, JSON.stringify(foldStream(this.#events)), this.#headers);
  }
}

function withinLimit(events: string): string {
  if (events.length <= MAX_BODY_BYTES) return events;
  throw new RoundhouseError("unsupported", "The provider's reply is too long to send as one message.", {
    remedy: "Ask for a stream, or lower max_tokens.",
  });
}
