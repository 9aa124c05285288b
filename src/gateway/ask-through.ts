import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";
import type { JsonObject } from "../contracts/json.ts";
import type { RequestClass } from "../contracts/models.ts";
import { createFold, type StreamEvent } from "./formats/fold.ts";
import type { RequestBlock, StopReason } from "./formats/messages.ts";
import type { Route } from "./route.ts";

interface AskOptions {
  /** A client that states one retries a stream that is cut, so the gateway cuts those that are worth another try. */
  requestClass?: RequestClass;
  signal?: AbortSignal;
  onEvent?(event: StreamEvent, block: JsonObject): void;
}

export interface AskResult {
  /** As the next request must send them back. */
  content: RequestBlock[];
  text: string;
  /** How many deltas the text came in. */
  pieces: number;
  stopReason: StopReason;
  /** Under Anthropic's names. */
  usage: Record<string, number | null>;
}

export type Ask = (fields: JsonObject) => Promise<AskResult>;

/** Room for a reasoning model to think before its short answer. */
const MAX_TOKENS = 4096;

/** A request that the gateway answered with an error. One that broke mid-stream has the status 200. */
export class RequestFailed extends Error {
  readonly status: number;
  /** The gateway's whole message. */
  readonly report: string;
  /** Its last line. */
  readonly remedy: string | undefined;

  constructor(status: number, body: unknown) {
    const report = (body as { error: { message: string } }).error.message;
    const lines = report.split("\n");
    const remedy = lines.length > 1 ? lines.pop() : undefined;
    super(lines.join(" "));
    this.status = status;
    this.report = report;
    this.remedy = remedy;
  }
}

/** A stream that stopped with neither its end nor an error. */
export class StreamCut extends Error {}

/** Sends a streamed Messages request through a route, as the agent would. */
export async function askThrough(route: Route, fields: object, options: AskOptions = {}): Promise<AskResult> {
  const { requestClass, signal, onEvent } = options;
  const headers = {
    "content-type": "application/json",
    "anthropic-version": "2023-06-01",
    "x-api-key": route.token,
    ...(requestClass && { "x-claude-code-request-class": requestClass }),
  };
  const body = { model: route.routing.model.reference, max_tokens: MAX_TOKENS, stream: true, ...fields };
  // Its own agent: Node's shared one can be set to use a proxy, which cannot reach loopback.
  const sent = request(`${route.baseUrl}/v1/messages`, { method: "POST", headers, signal, agent: false });
  // Once the response has come, it is the one to report a failure.
  sent.on("error", () => {}).end(JSON.stringify(body));
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  if (response.statusCode !== 200) throw new RequestFailed(Number(response.statusCode), await json(response));

  let pieces = 0;
  let last: StreamEvent | undefined;
  const fold = createFold((event, block) => {
    if (event.delta?.type === "text_delta") pieces++;
    if (event.type === "message_stop" || event.type === "error") last = event;
    onEvent?.(event, block);
  });
  try {
    for await (const text of response.setEncoding("utf8")) fold.feed(text);
  } catch (error) {
    throw signal?.aborted ? error : new StreamCut(`The reply was cut off: ${(error as Error).message}`);
  }
  if (!last) throw new StreamCut("The reply was cut off.");
  if (last.type === "error") throw new RequestFailed(200, last);
  const { content, usage, stop_reason } = fold.message() as Pick<AskResult, "content" | "usage"> & JsonObject;
  const text = content.map((block) => block.text ?? "").join("");
  return { content, text, pieces, stopReason: stop_reason as StopReason, usage };
}
