import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { JsonObject } from "../contracts/json.ts";
import type { Dialect } from "./dialects.ts";
import type { Failure } from "./refusal.ts";
import type { ScriptedAnswer, ScriptedBytes } from "./script.ts";
import { CONTENT_SENT, type Events, type Wire } from "./wire.ts";

/** Writes one reply in a vendor's manner. Its waits reject when the client hangs up. */
export class Sender {
  readonly #response: ServerResponse;
  readonly #wire: Wire;
  readonly #dialect: Dialect;
  readonly signal: AbortSignal;

  constructor(response: ServerResponse, wire: Wire, dialect: Dialect) {
    const hangUp = new AbortController();
    response.once("close", () => response.writableFinished || hangUp.abort());
    this.#response = response;
    this.#wire = wire;
    this.#dialect = dialect;
    this.signal = hangUp.signal;
  }

  json(body: JsonObject, status = 200, headers: Record<string, string> = {}): void {
    this.#response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  }

  failure(failure: Failure): void {
    const { status, body, headers } = this.#wire.failure(failure, this.#dialect);
    if (this.#response.headersSent) this.#response.destroy();
    else this.json(body, status, headers);
  }

  async bytes({ status = 200, headers, chunks }: ScriptedBytes): Promise<void> {
    this.#response.setHeader("content-type", status < 300 ? "text/event-stream" : "application/json");
    this.#response.writeHead(status, headers).flushHeaders();
    for await (const chunk of chunks) await this.#flush(chunk);
    this.#response.end();
  }

  async whole(body: JsonObject, { headers, fault }: ScriptedAnswer): Promise<void> {
    if (fault === undefined) return this.json(body, 200, headers);
    if (fault === "error") return this.failure({ error: "server" });
    const text = JSON.stringify(body);
    this.#response.writeHead(200, { "content-type": "application/json", ...headers });
    await this.#breakOff(fault, text.slice(0, text.length / 2));
  }

  async stream(events: Events, { headers, paceMs, fault }: ScriptedAnswer): Promise<void> {
    this.#response.writeHead(200, { "content-type": "text/event-stream; charset=utf-8", ...headers });
    for (const event of events) {
      if (event === CONTENT_SENT) {
        if (fault) return this.#breakOff(fault, fault === "error" ? this.#wire.errorEvent() : "");
        continue;
      }
      if (!this.#response.write(event)) await once(this.#response, "drain", { signal: this.signal });
      if (paceMs) await sleep(paceMs, undefined, { signal: this.signal });
    }
    this.#response.end();
  }

  async #breakOff(fault: NonNullable<ScriptedAnswer["fault"]>, lastWords: string): Promise<void> {
    await this.#flush(lastWords);
    if (fault === "reset") this.#response.destroy();
    else if (fault !== "stall") this.#response.end();
  }

  /** Resolves once the system has the bytes, so that chunks stay apart and a slow reader slows the writer. */
  #flush(chunk: string | Uint8Array): Promise<void> {
    return new Promise((resolve, reject) => {
      this.signal.throwIfAborted();
      this.#response.write(chunk, (error) => (error ? reject(error) : setImmediate(resolve)));
    });
  }
}
