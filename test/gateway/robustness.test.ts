import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { chatChunk, HELLO, MID_TURN, startGateway } from "../support/gateway.ts";

// Sixteen checks on which gateways for Claude Code commonly fail, with an OpenAI Chat provider behind.

const hi = () => ({ text: "Hi" });
const tools = ["Read", "Bash"].map((name) => ({ name, input_schema: { type: "object" as const } }));
const call = (fields: object) => chatChunk({ tool_calls: [fields] });
const usage = { prompt_tokens: 1000, completion_tokens: 7, prompt_tokens_details: { cached_tokens: 800 } };
const usageChunk = `data: ${JSON.stringify({ choices: [], usage })}\n\n`;
const expectedUsage = { input_tokens: 200, cache_read_input_tokens: 800, output_tokens: 7 };

async function messageFrom(chunks: (string | Uint8Array)[]) {
  const { client } = await startGateway(() => ({ chunks }));
  return client.messages.stream({ ...HELLO, tools }).finalMessage();
}

test("1: a socket reset in the middle of a stream is a failure", async () => {
  const { ask } = await startGateway(() => ({ text: "Half of it", fault: "reset" }));
  const { error, types } = await ask();
  expect(error.type).toBe("api_error");
  expect(types).not.toContain("message_stop");
});

test.each([
  ["text", chatChunk({ content: "Half of it" })],
  ["tool arguments", call({ index: 0, id: "a", function: { name: "Bash", arguments: '{"command":"rm' } })],
])("2: a stream that ends in its %s with no finish is a failure", async (_, chunk) => {
  await expect(messageFrom([chunk])).rejects.toThrow("api_error");
});

test("3: an error inside a 200 stream is a failure", async () => {
  const chunks = [
    chatChunk({ content: "Half" }),
    'data: {"error":{"message":"The model crashed"}}\n\n',
    "data: [DONE]\n\n",
  ];
  await expect(messageFrom(chunks)).rejects.toThrow("The model crashed");
});

test("4: a character split across chunks stays whole", async () => {
  const bytes = Buffer.from(chatChunk({ content: "世界 🌍" }, "stop"));
  expect((await messageFrom([...bytes].map((byte) => Uint8Array.of(byte)))).content).toMatchObject([
    { text: "世界 🌍" },
  ]);
});

test("5: interleaved tool calls are both intact, in a valid order", async () => {
  const chunks = [
    call({ index: 0, id: "a", function: { name: "Read", arguments: '{"path":' } }),
    call({ index: 1, id: "b", function: { name: "Bash", arguments: '{"command":' } }),
    call({ index: 0, function: { arguments: '"a.txt"}' } }),
    call({ index: 1, function: { arguments: '"ls"}' } }),
    chatChunk({}, "tool_calls"),
  ];
  const { ask, client } = await startGateway(() => ({ chunks }));
  expect((await client.messages.stream({ ...HELLO, tools }).finalMessage()).content).toMatchObject([
    { name: "Read", input: { path: "a.txt" } },
    { name: "Bash", input: { command: "ls" } },
  ]);
  const blockEvents = (await ask({ tools })).events.filter(({ index }) => index !== undefined);
  expect(blockEvents.map(({ type, index }) => type.split("_")[2] + index).join(" ")).toMatch(
    /^start0 (delta0 )+stop0 start1 (delta1 )+stop1$/,
  );
});

test("6: two tool calls with no index stay two", async () => {
  const { content } = await messageFrom([
    call({ id: "a", function: { name: "Read", arguments: '{"path":"a.txt"}' } }),
    call({ id: "b", function: { name: "Read", arguments: '{"path":"b.txt"}' } }),
    chatChunk({}, "tool_calls"),
  ]);
  expect(content).toMatchObject([{ input: { path: "a.txt" } }, { input: { path: "b.txt" } }]);
});

test("7: a 429 is retried after its Retry-After", async () => {
  const arrivals: number[] = [];
  const { ask } = await startGateway(() =>
    arrivals.push(Date.now()) === 1 ? { error: "rate_limit", retryAfterSeconds: 1 } : hi(),
  );
  expect((await ask()).text).toBe("Hi");
  expect(arrivals[1] - arrivals[0]).toBeGreaterThanOrEqual(1000);
});

test.each(["before headers", "in the stream"])("8: a client that leaves %s aborts the provider", async (when) => {
  let upstreamSignal: AbortSignal | undefined;
  const { post } = await startGateway((_, signal) => {
    upstreamSignal = signal;
    return when === "in the stream" ? { text: "Half of it", fault: "stall" } : new Promise(() => {});
  });
  const hangUp = new AbortController();
  const pending = post({}, {}, hangUp.signal).catch(() => {});
  if (when === "in the stream") await pending;
  await expect.poll(() => upstreamSignal?.aborted).toBe(false);
  hangUp.abort();
  await expect.poll(() => upstreamSignal?.aborted).toBe(true);
});

test("9: a client that reads nothing holds the provider back, and then misses nothing", async () => {
  const piece = chatChunk({ content: "a".repeat(2 ** 16) });
  let pulled = 0;
  let offered = 200 * 2 ** 20;
  function* flood() {
    for (; pulled < offered; pulled += 2 ** 16) yield piece;
    yield chatChunk({}, "stop");
  }
  const { route } = await startGateway(() => ({ chunks: flood() }), {
    provider: { models: { big: { contextWindow: 20_000_000, maxOutput: 8_000_000 } } },
  });
  const outgoing = request(`${route.baseUrl}/v1/messages`, { method: "POST", headers: { "x-api-key": route.token } });
  const [incoming] = await once(outgoing.end(JSON.stringify({ ...HELLO, stream: true })), "response");

  const samples: number[] = [];
  await expect.poll(() => samples.push(pulled) > 20 && samples.at(-20) === pulled).toBe(true);
  expect(pulled).toBeLessThan(32 * 2 ** 20);

  offered = pulled + 2 ** 20;
  const body = (await incoming.setEncoding("utf8").toArray()).join("");
  expect([...body.matchAll(/"text":"(a+)"/g)].reduce((sum, [, text]) => sum + text.length, 0)).toBe(offered);
  expect(body.slice(-100)).toContain("message_stop");
});

test("10: cached tokens are not counted twice", async () => {
  expect((await messageFrom([chatChunk({ content: "Hi" }, "stop"), usageChunk])).usage).toMatchObject(expectedUsage);
});

test("11: usage in the same read as the finish is kept", async () => {
  const chunks = [chatChunk({ content: "Hi" }), `${chatChunk({}, "stop")}${usageChunk}data: [DONE]\n\n`];
  expect((await messageFrom(chunks)).usage).toMatchObject(expectedUsage);
});

test("12: an overflow is a 400 in Anthropic's words", async () => {
  const { ask } = await startGateway([{ error: "overflow" }]);
  expect(await ask()).toMatchObject({ status: 400, error: { message: expect.stringContaining("prompt is too long") } });
});

test("13: an image in a tool result is sent as an image", async () => {
  const { ask, upstream } = await startGateway(hi);
  const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "iVBORw0KGgo=" } };
  const result = { role: "user", content: [{ type: "tool_result", tool_use_id: "toolu_1", content: [image] }] };
  await ask({ ...MID_TURN, messages: MID_TURN.messages.with(-1, result) });
  const [{ messages, userText, toolResults }] = upstream.requests;
  expect(messages.at(-1)?.images).toBe(1);
  expect(userText + toolResults[0].text).not.toContain(image.source.data);
});

test("14: a system message in the conversation keeps its place", async () => {
  const { ask, upstream } = await startGateway(hi);
  const messages = [
    { role: "user", content: "First" },
    { role: "assistant", content: "Second" },
    { role: "system", content: "Third" },
    { role: "user", content: "Fourth" },
  ];
  await ask({ messages });
  expect(JSON.stringify(upstream.requests[0].body.messages)).toMatch(/First.*Second.*Third.*Fourth/);
});

test("15: malformed JSON is a 400 in Anthropic's shape", async () => {
  const { ask } = await startGateway(hi);
  const { status, body } = await ask('{"model":');
  expect([status, JSON.parse(body)]).toEqual([
    400,
    { type: "error", error: { type: "invalid_request_error", message: expect.stringContaining("not JSON") } },
  ]);
});

test("16: a request with no token is refused, also for a provider with no key", async () => {
  const { route, upstream } = await startGateway(hi, { provider: { apiKey: undefined } });
  const response = await fetch(`${route.baseUrl}/v1/messages`, { method: "POST", body: JSON.stringify(HELLO) });
  expect([response.status, upstream.requests]).toEqual([401, []]);
});
