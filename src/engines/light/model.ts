import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { EventBody } from "../../contracts/events.ts";
import { foldStream } from "../../gateway/formats/fold.ts";
import type { MessagesRequest, RequestBlock, StopReason } from "../../gateway/formats/messages.ts";
import type { Route } from "../../gateway/route.ts";

export interface ModelCall {
  route: Route;
  requestClass: "main" | "compaction";
  body: Pick<MessagesRequest, "system" | "tools" | "messages" | "max_tokens" | "thinking">;
  signal: AbortSignal;
  /** Takes retries, and the text and thinking of a main request. */
  emit(event: EventBody): void;
}

export interface ModelReply {
  content: RequestBlock[];
  text: string;
  stopReason: StopReason;
  /** The prompt and the reply together. */
  tokens: number;
}

type StreamEvent =
  | { type: "content_block_delta"; delta: { text?: string; thinking?: string } }
  | { type: "content_block_stop" | "message_stop" }
  | { type: "error"; error: { message: string } };

/** The gateway retries whatever fails before the first content. Only its client can retry what fails later. */
class StreamCut extends Error {}

const CUT_RETRIES = 2;
const RETRY_DELAY_MS = 500;
const COUNTS = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];

/** One streamed reply through the route. A prompt that does not fit is a `too_large` error. */
export async function askModel(call: ModelCall): Promise<ModelReply> {
  const { signal, emit } = call;
  for (let attempt = 1; ; attempt++) {
    try {
      return await readReply(await send(call), call);
    } catch (error) {
      if (signal.aborted || !(error instanceof StreamCut)) throw error;
      const cause = failure(call, error.message);
      if (attempt > CUT_RETRIES || cause.code === "too_large") throw cause;
      const delayMs = RETRY_DELAY_MS * attempt;
      emit({ type: "retry", attempt, maxAttempts: CUT_RETRIES, delayMs, error: cause.problem });
      await sleep(delayMs, undefined, { signal });
    }
  }
}

async function send(call: ModelCall): Promise<IncomingMessage> {
  const { route, requestClass, body, signal } = call;
  const headers = {
    "content-type": "application/json",
    "anthropic-version": "2023-06-01",
    "x-api-key": route.token,
    "x-claude-code-request-class": requestClass,
  };
  // Its own agent: Node's shared one can be set to use a proxy, which cannot reach loopback.
  const sent = request(`${route.baseUrl}/v1/messages`, { method: "POST", headers, signal, agent: false });
  // Once the response has come, it is the one to report a failure.
  sent.on("error", () => {}).end(JSON.stringify({ ...body, model: route.routing.model.reference, stream: true }));
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  if (response.statusCode === 200) return response;
  const { error } = (await json(response)) as { error?: { message?: string } };
  throw failure(call, error?.message ?? `The request failed with status ${response.statusCode}.`, response.statusCode);
}

function failure({ route, requestClass }: ModelCall, message: string, status?: number): RoundhouseError {
  if (status === 413 || message.startsWith("prompt is too long")) {
    return new RoundhouseError("too_large", `The conversation does not fit the model's context window (${message})`, {
      remedy: "Edit the last message to be shorter, send /clear, or choose a model with a larger window.",
    });
  }
  return RoundhouseError.from((requestClass === "main" && route.lastRefusal()) || { code: "upstream", message });
}

async function readReply(response: IncomingMessage, call: ModelCall): Promise<ModelReply> {
  const show = call.requestClass === "main" ? call.emit : () => {};
  const seen = { end: false, error: "", stream: "" };
  let block = { text: "", thinking: "" };

  function endBlock(): void {
    for (const type of ["thinking", "text"] as const) if (block[type].trim()) show({ type, text: block[type] });
    block = { text: "", thinking: "" };
  }
  function take(event: StreamEvent): void {
    if (event.type === "content_block_stop") endBlock();
    if (event.type === "message_stop") seen.end = true;
    if (event.type === "error") seen.error = event.error.message;
    if (event.type !== "content_block_delta") return;
    for (const type of ["thinking", "text"] as const) {
      const text = event.delta[type];
      if (!text) continue;
      block[type] += text;
      show({ type: `${type}_delta`, text });
    }
  }

  const parser = createParser({ onEvent: ({ data }) => take(JSON.parse(data)) });
  try {
    for await (const text of response.setEncoding("utf8")) {
      seen.stream += text;
      parser.feed(text);
    }
  } catch (error) {
    if (!call.signal.aborted) throw new StreamCut(`The reply was cut off: ${(error as Error).message}`);
    // What the user has read so far stays in the log.
    endBlock();
    throw error;
  }
  // The gateway cuts a stream that is worth another try, and sends an error event for one that is not.
  if (seen.error) throw failure(call, seen.error);
  if (!seen.end) throw new StreamCut("The reply was cut off.");
  return toReply(seen.stream);
}

function toReply(stream: string): ModelReply {
  const message = foldStream(stream);
  const content = message.content as RequestBlock[];
  const usage = message.usage as Record<string, number | null>;
  return {
    content,
    // What comes before the last block was a first try, or reasoning.
    text: String(content.findLast(({ text }) => typeof text === "string" && text.trim() !== "")?.text ?? ""),
    stopReason: message.stop_reason as StopReason,
    tokens: COUNTS.reduce((sum, name) => sum + (usage[name] ?? 0), 0),
  };
}
