import { StringDecoder } from "node:string_decoder";
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { isJsonObject, type JsonObject } from "../../../contracts/json.ts";
import type { BilledUsage } from "../../../contracts/models.ts";
import type { Repair } from "../../../contracts/repairs.ts";
import { classifyStreamError } from "../errors/classify.ts";
import type { ReplyReader, UpstreamFailure } from "../exchange.ts";
import type { Decoder } from "../format.ts";
import type { RepairStage } from "../repair/stage.ts";
import { asObject } from "./lenient.ts";
import type { MessageWriter } from "./message-writer.ts";

const MAX_EVENT_CHARS = 16 * 2 ** 20;
const TOO_LONG = "it holds a line or event longer than 16 MB";
/** Far more than any token holds, or takes up in a stream, since some providers leave reasoning out of the cap. */
const MOST_PER_TOKEN = { chars: 32, bytes: 1024 };
const SPARE = { chars: 2 ** 20, bytes: 2 * MAX_EVENT_CHARS };
const QUOTED_CHARS = 200;
const LAST_EVENTS: ReadonlySet<unknown> = new Set(["message_stop", "response.completed", "response.incomplete"]);

/** Reads a 200 reply of any format: an event stream or, from a provider that ignores `stream`, one JSON body. */
export class StreamReader implements ReplyReader {
  done = false;
  readonly #stage: RepairStage;
  readonly #writer: MessageWriter;
  readonly #decoder: Decoder;
  readonly #maxOutput: number;
  readonly #utf8 = new StringDecoder();
  readonly #parser = createParser({
    maxBufferSize: MAX_EVENT_CHARS,
    onEvent: (event) => this.#onEvent(event),
    onError: ({ type, line }) => {
      if (type === "max-buffer-size-exceeded") throw new Error(TOO_LONG);
      // Some servers break off a stream with a bare JSON error.
      if (line?.startsWith('{"error"')) this.#onEvent({ data: line });
      else if (line?.startsWith("error:")) this.#onEvent({ event: "error", data: line.slice("error:".length) });
    },
  });
  #shape: "unknown" | "events" | "json" = "unknown";
  /** A JSON body so far, or the start of a stream. */
  #body = "";
  #sawEvent = false;
  #bytes = 0;

  constructor(decoder: Decoder, stage: RepairStage, writer: MessageWriter, maxOutput: number) {
    this.#maxOutput = maxOutput;
    this.#stage = stage;
    this.#writer = writer;
    this.#decoder = decoder;
  }

  get failure(): UpstreamFailure | undefined {
    return this.#writer.failure;
  }

  get began(): boolean {
    return this.#writer.meter.outputChars > 0;
  }

  get abandoned(): boolean {
    return this.#stage.abandoned;
  }

  get blocksSent(): number | undefined {
    return this.#writer.blocksSent;
  }

  get repairs(): readonly Repair[] {
    return this.#stage.repairs;
  }

  get tokens(): BilledUsage {
    return this.#writer.meter.tokens;
  }

  get tokensSoFar(): BilledUsage {
    return this.#writer.meter.tokensSoFar;
  }

  get isCounted(): boolean {
    return this.#writer.meter.isCounted;
  }

  get costUsd(): number | undefined {
    return this.#writer.meter.costUsd;
  }

  push(bytes: Uint8Array): string {
    if (this.failure || this.abandoned) return "";
    try {
      this.#bytes += bytes.length;
      this.#feed(this.#utf8.write(bytes as Buffer));
      this.#checkSize();
    } catch (error) {
      this.#failWith(error);
    }
    return this.#isTooLong ? "" : this.#stage.take(this.done);
  }

  end(): string {
    try {
      if (!this.failure && !this.abandoned) this.#finishInput();
      this.#checkSize();
      if (!this.failure) return this.#stage.end(this.done && this.#decoder.endsWithDone === true);
    } catch (error) {
      this.#failWith(error);
    }
    return "";
  }

  get #isTooLong(): boolean {
    const most = (unit: "chars" | "bytes"): number => this.#maxOutput * MOST_PER_TOKEN[unit] + SPARE[unit];
    return this.#writer.meter.outputChars > most("chars") || this.#bytes > most("bytes");
  }

  /** As a mistake that cannot be told, it is not tried again. */
  #checkSize(): void {
    if (!this.#isTooLong) return;
    const message = `The reply ran far past the model's cap of ${this.#maxOutput} tokens, so it was cut off.`;
    this.#writer.failure ??= { kind: "mistake", message };
  }

  #feed(piece: string): void {
    let text = piece;
    if (this.#shape === "unknown") {
      text = text.trimStart();
      if (text === "") return;
      if (text.startsWith("<")) throw new Error("it is a web page. Check the provider's baseUrl");
      this.#shape = text.startsWith("{") || text.startsWith("[") ? "json" : "events";
    }
    if (this.#shape === "json" || this.#body.length <= QUOTED_CHARS) this.#body += text;
    if (this.#shape === "events") this.#parser.feed(text);
    else if (this.#body.length > MAX_EVENT_CHARS) throw new Error(TOO_LONG);
  }

  #finishInput(): void {
    if (this.#shape === "unknown") throw new Error("it is empty");
    if (this.#shape === "json") {
      for (const body of [parseJson(this.#body)].flat()) {
        if (!isJsonObject(body)) continue;
        // Also after an error, whose body may hold the usage.
        if (this.#failsWith(body)) this.#decoder.event(body);
        else this.#decoder.whole(body);
      }
      return;
    }
    try {
      // The last event may lack its blank line.
      this.#parser.feed("\n\n");
    } catch {
      // Or be cut, in which case the writer knows whether the model had finished before it.
    }
    if (!this.#sawEvent) throw new Error(`it is not an event stream: ${quote(this.#body)}`);
  }

  #onEvent({ event, data }: EventSourceMessage): void {
    this.#sawEvent = true;
    if (data.startsWith("[DONE]")) {
      this.done = true;
      return;
    }
    if (this.failure || this.abandoned || data === "" || event === "ping") return;
    if (event === "error" && !data.trimStart().startsWith("{")) {
      this.#stage.fail(classifyStreamError({ error: { message: data } }));
      return;
    }
    const payload = parseJson(data);
    if (!isJsonObject(payload)) {
      if (Array.isArray(payload) && isJsonObject(payload[0])) this.#failsWith(payload[0]);
      return;
    }
    this.done ||= LAST_EVENTS.has(payload.type);
    this.#failsWith(payload, event);
    // Also after an error, whose chunk may hold the usage.
    this.#decoder.event(payload);
  }

  #failsWith(payload: JsonObject, event?: string): boolean {
    if (event !== "error" && !isError(payload)) return false;
    this.#stage.fail(classifyStreamError(payload));
    return true;
  }

  #failWith(error: unknown): void {
    this.#writer.failure ??= {
      kind: "server",
      message: `The provider's reply is unusable: ${(error as Error).message}`,
    };
  }
}

function isError({ error, type, object, success, base_resp }: JsonObject): boolean {
  return Boolean(
    error || type === "error" || object === "error" || success === false || asObject(base_resp).status_code,
  );
}

/** Cuts between words: half of a key would escape redaction. */
function quote(text: string): string {
  return text.length <= QUOTED_CHARS ? text : text.slice(0, QUOTED_CHARS).replace(/[^\s"',:]*$/, "…");
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`it holds broken or cut JSON: ${quote(text)}`);
  }
}
