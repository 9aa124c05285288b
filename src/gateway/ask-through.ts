import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";
import { createParser } from "eventsource-parser";
import type { JsonObject } from "../contracts/json.ts";
import type { Route } from "./route.ts";

export interface Block extends JsonObject {
  type: string;
}

export interface AskResult {
  /** As the next request must send them back. */
  content: Block[];
  text: string;
  /** How many deltas the text came in. */
  pieces: number;
  cacheRead: number;
}

export type Ask = (fields: JsonObject) => Promise<AskResult>;

interface ApiError {
  type: string;
  message: string;
}

type StreamEvent =
  | { type: "content_block_start"; index: number; content_block: Block }
  | { type: "content_block_delta"; index: number; delta: { type: string } & Record<string, string> }
  | { type: "message_start"; message: { usage: Usage } }
  | { type: "message_delta"; usage: Usage }
  | { type: "error"; error: ApiError };

interface Usage {
  cache_read_input_tokens?: number | null;
}

/** Room for a reasoning model to think before its short answer. */
const MAX_TOKENS = 4096;

/** A request that the gateway answered with an error. One that broke mid-stream has the status 200. */
export class RequestFailed extends Error {
  readonly status: number;
  /** The last line of the gateway's message. */
  readonly remedy: string | undefined;

  constructor(status: number, { message }: ApiError) {
    const lines = message.split("\n");
    const remedy = lines.length > 1 ? lines.pop() : undefined;
    super(lines.join(" "));
    this.remedy = remedy;
    this.status = status;
  }
}

/** Sends a streamed Messages request through a route, as the agent would. */
export async function askThrough(route: Route, fields: JsonObject): Promise<AskResult> {
  const headers = { "content-type": "application/json", "anthropic-version": "2023-06-01", "x-api-key": route.token };
  // Its own agent: Node's shared one can be set to use a proxy, which cannot reach loopback.
  const sent = request(`${route.baseUrl}/v1/messages`, { method: "POST", headers, agent: false });
  sent.end(JSON.stringify({ model: route.routing.model.reference, max_tokens: MAX_TOKENS, stream: true, ...fields }));
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  if (response.statusCode !== 200) {
    throw new RequestFailed(Number(response.statusCode), ((await json(response)) as { error: ApiError }).error);
  }
  const events: StreamEvent[] = [];
  const parser = createParser({ onEvent: ({ data }) => events.push(JSON.parse(data)) });
  for await (const text of response.setEncoding("utf8")) parser.feed(text);
  return fold(events);
}

function fold(events: StreamEvent[]): AskResult {
  const blocks: Block[] = [];
  let pieces = 0;
  let cacheRead = 0;
  for (const event of events) {
    if (event.type === "error") throw new RequestFailed(200, event.error);
    if (event.type === "message_start") cacheRead = event.message.usage.cache_read_input_tokens ?? 0;
    if (event.type === "message_delta") cacheRead = event.usage.cache_read_input_tokens ?? cacheRead;
    if (event.type === "content_block_start") blocks[event.index] = event.content_block;
    if (event.type !== "content_block_delta") continue;
    const { type, ...added } = event.delta;
    const block = blocks[event.index];
    if (type === "text_delta") pieces++;
    if (block) for (const [field, more] of Object.entries(added)) block[field] = `${block[field] ?? ""}${more}`;
  }
  const content = blocks.map(
    ({ partial_json: input, ...block }): Block => (input ? { ...block, input: JSON.parse(String(input)) } : block),
  );
  return { content, text: content.map((block) => block.text ?? "").join(""), pieces, cacheRead };
}
