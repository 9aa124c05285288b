import { expect, test } from "vitest";
import type { DialectName } from "../../src/testing/index.ts";
import { payloads, start } from "./wire.ts";

const hi = { role: "user", content: "Hi" };
const calling = (id = "call_1", json = "{}") => ({
  role: "assistant",
  content: null,
  tool_calls: [{ id, type: "function", function: { name: "read", arguments: json } }],
});
const answer = (id = "call_1", content: unknown = "ok") => ({ role: "tool", tool_call_id: id, content });
const tool = (name: string, parameters: object, strict?: boolean) => ({
  tools: [{ type: "function", function: { name, parameters, strict } }],
});
const withProperty = (schema: object) => tool("read", { type: "object", properties: { path: schema } });
const image = { type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } };
const thought = { role: "assistant", content: "Yes", reasoning_content: "Hm" };

test("streams text and arguments in pieces, with usage only when asked", async () => {
  const input = { path: "世界 🌍.txt" };
  const usage = { input: 20, output: 5, cacheRead: 80 };
  const { send } = await start("openai-chat", {
    script: () => ({ text: "Reading now", toolCalls: [{ name: "read", input }], usage }),
  });

  const plain = await payloads(await send({}, { stream: true }));
  const deltas = plain.map((chunk) => chunk.choices[0].delta);
  expect(deltas.flatMap((delta) => delta.content || [])).toEqual(["Read", "ing ", "now"]);
  expect(JSON.parse(deltas.map((delta) => delta.tool_calls?.[0].function.arguments ?? "").join(""))).toEqual(input);
  expect(plain.at(-1).choices[0].finish_reason).toBe("tool_calls");
  expect(plain.filter((chunk) => chunk.usage)).toEqual([]);

  const asked = await payloads(await send({ stream_options: { include_usage: true } }, { stream: true }));
  expect(asked.at(-1)).toMatchObject({
    choices: [],
    usage: { prompt_tokens: 100, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 80 } },
  });
});

test.for<DialectName>(["standard", "openrouter", "deepseek", "moonshot", "cerebras", "local", "openai-reasoning"])(
  "%s takes its own reply back",
  async (dialect) => {
    const { provider, send, verdict } = await start("openai-chat", {
      dialect,
      script: () => ({ thinking: "Hm", toolCalls: [{ name: "read", input: { path: "a" } }] }),
    });
    const { message } = (await (await send()).json()).choices[0];
    const [{ id }] = message.tool_calls;

    expect(await verdict({ messages: [{ role: "system", content: "Be brief" }, hi, message, answer(id)] })).toBe(
      "accepted",
    );
    expect(provider.requests[1]).toMatchObject({ system: "Be brief", step: 1, toolResults: [{ id, name: "read" }] });
  },
);

test.for<[string, object]>([
  ["stop_sequences: Extra inputs", { stop_sequences: ["a"] }],
  ["stop: Too big", { stop: ["a", "b", "c", "d", "e"] }],
  ["only allowed when 'stream'", { stream_options: { include_usage: true } }],
  ["only allowed when 'tools'", { tool_choice: "auto" }],
  ["tools: Too small", { tools: [] }],
  ["tools.0.function.name", tool("x".repeat(65), { type: "object" })],
  ["is not a 'regex'", withProperty({ type: "string", pattern: "\\p{Cc}" })],
  ["missing items", withProperty({ anyOf: [{ type: "array" }] })],
  ["'additionalProperties' is required", tool("read", { type: "object" }, true)],
  ["cache_control: Extra", { messages: [{ role: "user", content: [{ type: "text", text: "a", cache_control: {} }] }] }],
  ["These have no response: call_1", { messages: [hi, calling(), hi, answer()] }],
  ["must be a response to a preceding", { messages: [hi, answer()] }],
  ["at most 40", { messages: [hi, calling("x".repeat(41)), answer("x".repeat(41))] }],
  ["must be a JSON object", { messages: [hi, calling("call_1", '{"a":'), answer()] }],
  ["only allowed for role 'user'", { messages: [hi, calling(), answer("call_1", [image])] }],
  ["must not be empty", { messages: [hi, { role: "assistant", content: null }, hi] }],
  ["Invalid `signature`", { messages: [hi, { ...thought, reasoning_details: [{ type: "t", signature: "AA" }] }, hi] }],
])("refuses: %s", async ([reason, fields]) => {
  const { verdict } = await start("openai-chat");
  expect(await verdict(fields)).toContain(reason);
});

test("looks for keywords only where a schema stands", async () => {
  const { verdict } = await start("openai-chat");
  const data = { type: "array", pattern: "\\p{Cc}" };
  const schema = { type: "object", default: data, properties: { pattern: { type: "string", pattern: "\\\\p" } } };
  expect(await verdict(withProperty(schema))).toBe("accepted");
});

test.for<[DialectName, string, object]>([
  ["mistral", "length of 9", { messages: [hi, calling(), answer()] }],
  ["mistral", "'user' after role 'tool'", { messages: [hi, calling("abcDEF123"), answer("abcDEF123"), hi] }],
  ["mistral", '{"object":"error","message":"Unsupported parameter', { max_completion_tokens: 9 }],
  ["deepseek", "must be passed back", { messages: [hi, calling(), answer()] }],
  ["deepseek", "Thinking mode does not support", { ...withProperty({}), tool_choice: "required" }],
  ["deepseek", "requested 1001 tokens (1 in the messages, 1000 in", { max_tokens: 1000 }],
  ["cerebras", "reasoning_content: Extra inputs", { messages: [hi, thought, hi] }],
  ["openai-reasoning", "'max_tokens' is not supported", { max_tokens: 9 }],
  ["openai-reasoning", "'stop' is not supported", { stop: ["a"] }],
  ["moonshot", "type should be defined in anyOf", withProperty({ type: "string", anyOf: [{ minLength: 1 }] })],
  ["moonshot", "must start with #/$defs/", withProperty({ $ref: "#/definitions/a" })],
  ["moonshot", "does not support this tool_choice", { ...withProperty({}), tool_choice: "required" }],
  ["local", "failed to parse grammar", withProperty({ type: "string", maxLength: 524_288 })],
  ["local", "must be at the beginning", { messages: [hi, { role: "system", content: "Later" }] }],
  ["text-only", "does not support image", { messages: [{ role: "user", content: [image] }] }],
  ["azure", "401", {}],
])("%s refuses what the standard takes: %s", async ([dialect, reason, fields]) => {
  const options = { contextWindow: 1000, keys: ["key"] };
  const [standard, strict] = await Promise.all([
    start("openai-chat", options),
    start("openai-chat", { ...options, dialect }),
  ]);

  expect(await standard.verdict(fields)).toBe("accepted");
  expect(await strict.verdict(fields)).toContain(reason);
});
