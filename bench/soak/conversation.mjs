import { strict as assert } from "node:assert";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

const TURN_PATIENCE_MS = 180_000;
const MEAN_CONNECTION_MS = 60_000;
/** The share of events after which the client hangs up, so that it also does so in the middle of a turn. */
const HANG_UP_SHARE = 0.02;

export const around = (mean) => Math.round(Math.random() * 2 * mean);

/** One session as a client has it: it sends messages, and reads the stream over connections that keep breaking. */
export class Conversation {
  #digest = createHash("sha256");
  #lastSeq = 0;
  #events = [];
  #results = new EventTarget();
  #over = false;
  #connection;
  #reading;

  constructor(client, sessionId, counts) {
    Object.assign(this, { client, sessionId, counts });
    this.#reading = this.#read();
    // Whoever waits for a turn, or for the end, is told.
    this.#reading.catch(() => {});
  }

  async runTurn({ name: messageId, text, calls, reply }) {
    const { client, sessionId } = this;
    const ended = once(this.#results, messageId, { signal: AbortSignal.timeout(TURN_PATIENCE_MS) });
    await client.call("agent:send", { sessionId, text, messageId });
    // As a client does that has lost the answer.
    if (Math.random() < 0.1) await client.call("agent:send", { sessionId, text, messageId });
    await Promise.race([ended, this.#reading]);
    const events = this.#events.splice(0);
    const all = (type) => events.filter((event) => event.type === type);
    const seen = {
      results: all("result").map(({ ok, text }) => ({ ok, text })),
      texts: all("text").map(({ text }) => text),
      counts: ["user_message", "turn_started", "tool_call", "tool_result"].map((type) => all(type).length),
    };
    assert.deepEqual(seen, { results: [{ ok: true, text: reply }], texts: [reply], counts: [1, 1, calls, calls] });
    this.counts.turns++;
  }

  /** Checks that the stream gave exactly what is stored, and deletes the session. */
  async end() {
    const { client, sessionId } = this;
    this.#over = true;
    this.#connection.abort();
    await this.#reading;
    const stored = [];
    for (let hasMore = true; hasMore; ) {
      const page = await client.call("agent:getEvents", { sessionId, before: stored[0]?.seq });
      stored.unshift(...page.events);
      ({ hasMore } = page);
    }
    const digest = stored.reduce((hash, event) => hash.update(identity(event)), createHash("sha256"));
    assert.equal(this.#lastSeq, stored.length, "The stream and the store hold different numbers of events");
    assert.equal(this.#digest.digest("hex"), digest.digest("hex"), "The stream and the store hold different events");
    await client.call("agent:deleteSession", { sessionId });
  }

  async #read() {
    while (!this.#over) {
      const connection = new AbortController();
      this.#connection = connection;
      const timer = setTimeout(() => connection.abort(), around(MEAN_CONNECTION_MS));
      const options = { sessionId: this.sessionId, after: this.#lastSeq, signal: connection.signal };
      for await (const event of this.client.events(options)) {
        if (event.seq !== undefined) this.#take(event);
        if (Math.random() < HANG_UP_SHARE) break;
      }
      clearTimeout(timer);
      this.counts.disconnects++;
      await sleep(around(50));
    }
  }

  #take(event) {
    assert.equal(event.seq, ++this.#lastSeq, "An event was lost or doubled");
    this.#digest.update(identity(event));
    this.#events.push(event);
    this.counts.events++;
    if (event.type === "result") this.#results.dispatchEvent(new Event(event.turnId));
  }
}

const identity = (event) => JSON.stringify(Object.entries(event).sort(([a], [b]) => a.localeCompare(b)));
