import type { ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import Anthropic from "@anthropic-ai/sdk";
import { onTestFinished } from "vitest";
import type { ConfigInput } from "../../src/contracts/config.ts";
import type { FormatName } from "../../src/contracts/models.ts";
import type { RouteEvent, RouteOptions } from "../../src/gateway/route.ts";
import { type ScriptedProviderOptions, startScriptedProvider } from "../../src/testing/index.ts";
import { type CoreOptions, openCore } from "../../src/wiring/core.ts";
import { startServer, unusedPort } from "./loopback.ts";
import { tempFolder } from "./sandbox.ts";

type ProviderInput = NonNullable<ConfigInput["providers"]>[string];

export const KEY = "sk-made-up-key-0001";
export const MODELS = { big: { contextWindow: 200_000 }, small: { contextWindow: 200_000 } };
export const QUICK_RETRIES = { maxAttempts: 3, backoffMs: () => 1 };
export const HELLO = { model: "big", max_tokens: 4096, messages: [{ role: "user" as const, content: "Hello" }] };
/** A request that goes on with a turn, where `HELLO` begins one. */
export const MID_TURN = {
  tools: [{ name: "Read", input_schema: { type: "object" } }],
  messages: [
    ...HELLO.messages,
    { role: "assistant", content: [{ type: "tool_use", id: "toolu_1", name: "Read", input: {} }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "toolu_1", content: "A file" }] },
  ] as object[],
};

/** A scripted provider that closes with the test, and the config entry for it. */
export async function startUpstream(
  script: ScriptedProviderOptions["script"],
  settings: ProviderInput & { format?: FormatName } = {},
  options: Omit<ScriptedProviderOptions, "script"> = {},
) {
  const provider = await startScriptedProvider({ script, ...options });
  onTestFinished(() => provider.close());
  const { format = "openai-chat" } = settings;
  const apiKey = settings.keys ? undefined : KEY;
  return Object.assign(provider, {
    config: { format, baseUrl: provider.baseUrl(format), apiKey, models: MODELS, ...settings },
  });
}

/** A server for replies that no sound provider gives. It has no model list. */
export async function startRawUpstream(answer: (response: ServerResponse, body: object, count: number) => void) {
  const requests: { path?: string; authorization?: string; body: object }[] = [];
  const url = await startServer(async (request, response) => {
    if (request.method === "GET") return void response.writeHead(404).end();
    const body = (await json(request)) as object;
    answer(response, body, requests.push({ path: request.url, authorization: request.headers.authorization, body }));
  });
  return { url, requests };
}

/** The real gateway with its store in a temporary folder, an empty environment and quick retries. */
export async function startCore(config: ConfigInput | undefined, options: CoreOptions = {}) {
  const retryPolicy = { ...QUICK_RETRIES, ...options.retryPolicy };
  const core = await openCore({ home: options.home ?? tempFolder(), env: {}, config, ...options, retryPolicy });
  onTestFinished(() => core.close());

  const open = async (routeOptions: Partial<RouteOptions> = {}) => {
    const events: RouteEvent[] = [];
    const route = await core.gateway.openRoute({
      model: "work/big",
      onEvent: (event) => events.push(event),
      ...routeOptions,
    });
    const eventsOf = <Type extends RouteEvent["type"]>(type: Type) =>
      events.filter((event): event is Extract<RouteEvent, { type: Type }> => event.type === type);
    return { route, events, eventsOf, ...connect(route.baseUrl, route.token) };
  };
  return { core, open };
}

/** One provider named `work`, and a route to `work/big`. */
export async function startGateway(
  script: ScriptedProviderOptions["script"],
  options: CoreOptions & {
    provider?: ProviderInput;
    route?: Partial<RouteOptions>;
    upstream?: Omit<ScriptedProviderOptions, "script">;
  } = {},
) {
  const upstream = await startUpstream(script, options.provider, options.upstream);
  const { config, ...rest } = options;
  const { core, open } = await startCore(
    { ...config, providers: { work: upstream.config, ...config?.providers } },
    rest,
  );
  return { upstream, core, open, ...(await open(options.route)) };
}

/** The official client with its retries off, and plain requests for what it would hide. */
export function connect(baseURL: string, token: string) {
  const post = (body: object | string = {}, headers: Record<string, string> = {}, signal?: AbortSignal) =>
    fetch(`${baseURL}/v1/messages?beta=true`, {
      method: "POST",
      headers: { "x-api-key": token, "anthropic-version": "2023-06-01", ...headers },
      body: typeof body === "string" ? body : JSON.stringify({ ...HELLO, stream: true, ...body }),
      signal,
    });
  return {
    client: new Anthropic({ baseURL, apiKey: token, authToken: null, maxRetries: 0 }),
    post,
    ask: async (...args: Parameters<typeof post>) => readAnswer(await post(...args)),
  };
}

/** A reply in full: its events if it is a stream, the text in them, and its error from the body or an event. */
export async function readAnswer(response: Response) {
  const body = await response.text();
  const streamed = response.headers.get("content-type")?.startsWith("text/event-stream");
  const events = streamed ? [...body.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data)) : [];
  return {
    status: response.status,
    headers: Object.fromEntries(response.headers),
    body,
    events,
    types: events.map((event) => event.type),
    text: events.map((event) => event.delta?.text ?? "").join(""),
    error: (streamed ? events.at(-1) : JSON.parse(body))?.error,
  };
}

/** One event of an OpenAI Chat stream. */
export function chatChunk(delta: object, finish_reason: string | null = null) {
  return `data: ${JSON.stringify({ id: "chat-1", choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
}

/** A loopback URL on which a server has just stopped listening. */
export async function stoppedServerUrl() {
  return `http://127.0.0.1:${await unusedPort()}`;
}
