import { expect, onTestFinished } from "vitest";
import { DEFAULT_QUIRKS } from "../../src/contracts/quirks.ts";
import { foldStream } from "../../src/gateway/formats/fold.ts";
import { createExchange } from "../../src/gateway/formats/index.ts";
import { parseMessagesRequest } from "../../src/gateway/formats/request.ts";
import { startScriptedProvider } from "../../src/testing/index.ts";

export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
export const image = { type: "image", source: { type: "base64", media_type: "image/png", data: PNG } };
export const marker = { cache_control: { type: "ephemeral", ttl: "1h" } };

export const text = (value, more = {}) => ({ type: "text", text: value, ...more });
export const user = (...content) => ({ role: "user", content: content.map(asBlock) });
export const assistant = (...content) => ({ role: "assistant", content: content.map(asBlock) });
export const call = (id, name = "Read", input = {}) => ({ type: "tool_use", id, name, input });
export const result = (id, content = "ok", more = {}) => ({ type: "tool_result", tool_use_id: id, content, ...more });
export const tool = (name = "Read", properties = {}, more = {}) => ({
  name,
  input_schema: { type: "object", properties },
  ...more,
});
const asBlock = (item) => (typeof item === "string" ? text(item) : item);

export function modelOf(format, { quirks = {}, provider = {}, ...fields } = {}) {
  const id = fields.id ?? "model";
  return {
    reference: `${provider.id ?? "vendor"}/${id}`,
    id,
    baseId: id,
    useExtendedContext: false,
    contextWindow: 200_000,
    maxOutput: 32_000,
    claude: false,
    vision: true,
    pdf: true,
    reasoning: true,
    structuredOutput: true,
    webSearch: false,
    ...fields,
    quirks: { ...DEFAULT_QUIRKS, ...quirks },
    provider: {
      id: "vendor",
      format,
      baseUrl: "http://127.0.0.1:1",
      query: "",
      headers: {},
      extraBody: {},
      ...provider,
    },
  };
}

export const chatModel = (fields) => modelOf("openai-chat", fields);
export const vendorModel = (fields) => modelOf("anthropic", fields);
export const claudeModel = ({ quirks = {}, ...fields } = {}) =>
  modelOf("anthropic", {
    id: "claude-sonnet-4-6",
    claude: true,
    webSearch: true,
    provider: { id: "anthropic" },
    ...fields,
    quirks: { anthropicBetas: true, adaptiveThinking: true, ...quirks },
  });

export function deepFreeze(value) {
  if (typeof value === "object" && value !== null) for (const inner of Object.values(value)) deepFreeze(inner);
  return Object.freeze(value);
}

/** The request is frozen, so that every test also shows that translation leaves it alone. */
export function translate(fields, model, options = {}) {
  const request = { model: model.id, max_tokens: 4096, messages: [user("Hello")], ...fields };
  const exchange = createExchange(deepFreeze(parseMessagesRequest(Buffer.from(JSON.stringify(request)))), model, {
    conversationKey: "conversation",
    clientHeaders: {},
    estimatedInputTokens: 77,
    ...options,
  });
  const body = Buffer.concat(exchange.body);
  return { ...exchange, body, sent: JSON.parse(body.toString()), lost: exchange.dropped.map(({ what }) => what) };
}

export function eventsOf(stream) {
  return stream
    .split("\n\n")
    .filter(Boolean)
    .map((event) => JSON.parse(event.slice(event.indexOf("data: ") + 6)));
}

function expectValidOrder(events) {
  const letters = { message_start: "M", content_block_start: "(", content_block_delta: ".", content_block_stop: ")" };
  const shape = events.map(({ type }) => ({ ...letters, message_delta: "D", message_stop: "S" })[type] ?? "").join("");
  expect(shape).toMatch(/^M(\(\.*\))*DS$/);
  let index = -1;
  for (const event of events) {
    if (event.type === "content_block_start") index++;
    if (event.type.startsWith("content_block")) expect(event.index).toBe(index);
  }
}

export function readAll(exchange, pieces) {
  const reader = exchange.readReply();
  const stream = pieces.map((piece) => reader.push(Buffer.from(piece))).join("") + reader.end();
  if (!reader.failure) expectValidOrder(eventsOf(stream));
  return { stream, failure: reader.failure, reader, message: reader.failure ? undefined : foldStream(stream) };
}

export const sse = (payload) => `data: ${JSON.stringify(payload)}\n\n`;
export const chunk = (delta, finish_reason = null, more = {}) => sse({ choices: [{ delta, finish_reason }], ...more });
export const callChunk = (index, id, name, args) =>
  chunk({ tool_calls: [{ index, id, function: { name, arguments: args } }] });

export async function post(exchange) {
  const headers = { ...exchange.headers, authorization: "Bearer made-up", "x-api-key": "made-up" };
  const response = await fetch(exchange.url, { method: "POST", headers, body: exchange.body });
  const body = await response.text();
  expect(response.status, body).toBe(200);
  return { ...exchange, ...readAll(exchange, [body]) };
}

/** A strict provider, and a function that sends it a translated request, which it must accept. */
export async function serve(model, { dialect, script = () => ({ text: "Hi" }) } = {}) {
  const provider = await startScriptedProvider({ dialect, script });
  onTestFinished(() => provider.close());
  const origin = model.provider.format === "anthropic" ? provider.url : `${provider.url}/v1`;
  const served = { ...model, provider: { ...model.provider, baseUrl: origin } };
  return (fields, options) => post(translate(fields, served, options));
}

export async function send(fields, model, dialect) {
  return (await serve(model, { dialect }))(fields);
}
