import { expect, test } from "vitest";
import { readListing } from "../../src/providers/discovery/listing.ts";
import { probeOllama } from "../../src/providers/discovery/local-servers.ts";
import { assistant, call, chatModel, marker, readAll, result, tool, translate, user } from "./harness.ts";
import { startVendor } from "./properties/vendors.ts";

const OFF = { thinking: { type: "disabled" } };
const effort = (level) => ({ thinking: { type: "adaptive" }, output_config: { effort: level } });
const thinkingConfig = (fields) => ({ generationConfig: { thinkingConfig: fields } });

test.each([
  [["gemini", "gemini-2.5-flash", "gemini"], OFF, thinkingConfig({ thinkingBudget: 0 })],
  [["gemini", "gemini-2.5-pro", "gemini"], OFF, thinkingConfig({ thinkingBudget: 2048 })],
  [["gemini", "gemini-3-flash-preview", "gemini"], OFF, thinkingConfig({ thinkingLevel: "MINIMAL" })],
  [["gemini", "gemini-flash-latest", "gemini"], OFF, thinkingConfig({ thinkingLevel: "LOW" })],
  [["gemini", "gemini-flash-lite-latest", "gemini"], OFF, thinkingConfig({ thinkingLevel: "MINIMAL" })],
  [["openai", "gpt-6.1-sol", "openai-responses"], OFF, { reasoning: { effort: "low" } }],
  [["openai", "gpt-6.1-sol", "openai-responses"], effort("max"), { reasoning: { effort: "max" } }],
  [["xai", "grok-4.7", "openai-chat"], effort("max"), { reasoning_effort: "xhigh" }],
  [["xai", "grok-4.5", "openai-responses"], OFF, { reasoning: { effort: "low" } }],
  [["gemini", "gemma-4-31b-it", "gemini"], effort("low"), thinkingConfig({ thinkingLevel: "HIGH" })],
  [["deepseek", "deepseek-v4-pro", "openai-chat", "deepseek"], effort("max"), { reasoning_effort: "max" }],
  [["deepseek", "deepseek-v4-pro", "openai-responses"], OFF, { reasoning: { effort: "none" } }],
  [["mistral", "mistral-medium-3-5", "openai-chat", "mistral"], effort("medium"), { reasoning_effort: "high" }],
  [
    ["xai", "grok-4.3", "openai-responses"],
    OFF,
    { reasoning: { effort: "none" }, prompt_cache_key: expect.any(String) },
  ],
])("%j is asked for an effort in its own terms", async (row, fields, expected) => {
  const { exchange } = await (await startVendor(row)).send(fields, { text: "Hi" });
  expect(exchange.sent).toMatchObject(expected);
});

test.each([
  [["gemini", "gemini-2.5-flash", "gemini"], false],
  [["gemini", "gemini-3-pro-preview", "gemini"], true],
  [["cerebras", "gpt-oss-120b", "openai-chat", "cerebras"], false],
  [["mistral", "devstral-latest", "openai-chat", "mistral"], false],
  [["openai", "gpt-5.2", "openai-responses"], true],
  [["anthropic", "claude-sonnet-4-6", "anthropic"], true],
])("%j takes a schema for the reply beside tools: %s", async (row, native) => {
  const schema = { type: "object", properties: {}, required: [], additionalProperties: false };
  const fields = { tools: [tool()], output_config: { format: { type: "json_schema", schema } } };
  const { exchange } = await (await startVendor(row)).send(fields, { text: "{}" });
  expect(exchange.lost.includes("output_config.format")).toBe(!native);
  expect(JSON.stringify(exchange.sent).includes("Reply with only JSON")).toBe(!native);
});

test("Mistral gets its thinking back as a content part", async () => {
  const { send } = await startVendor(["mistral", "mistral-small-latest", "openai-chat", "mistral"]);
  const first = await send(effort("high"), { thinking: "Hmm", text: "Hi" });
  const { content } = readAll(first.exchange, [first.bytes]).message;
  const { exchange } = await send({ messages: [user("Hello"), assistant(...content), user("More")] }, { text: "Ok" });
  expect(exchange.sent.messages[1].content).toEqual([
    { type: "thinking", thinking: [{ type: "text", text: "Hmm" }] },
    { type: "text", text: "Hi" },
  ]);
});

test("a cache marker on a tool result reaches OpenRouter on a content part", async () => {
  const { send } = await startVendor(["openrouter", "anthropic/claude-sonnet-4.5", "openai-chat", "openrouter"]);
  const messages = [user("Hello"), assistant(call("a")), user(result("a", "ok", marker))];
  const { exchange } = await send({ tools: [tool()], messages }, { text: "Hi" });
  expect(exchange.sent.messages.at(-1).content).toEqual([{ type: "text", text: "ok", ...marker }]);
});

test.each([
  [{ mandatory: false }, "none", "required"],
  [{ mandatory: true, supported_efforts: ["high", "medium", "minimal", null] }, "medium", "auto"],
])("OpenRouter's list says how far reasoning can be turned down: %j", (reasoning, level, choice) => {
  const { quirks } = readListing({ data: [{ id: "m", reasoning }] }).get("m");
  const model = chatModel({
    quirks: { ...quirks, reasoningControl: "reasoning_object", forcedTool: "without-thinking" },
  });
  const { sent } = translate({ ...OFF, tools: [tool()], tool_choice: { type: "any" } }, model);
  expect(sent).toMatchObject({ reasoning: { effort: level }, tool_choice: choice });
});

test.each([
  [["thinking"], "reasoning_effort"],
  [["tools"], undefined],
])("an Ollama model with %j gets an effort only if it thinks", async (capabilities, control) => {
  const found = await probeOllama({ hosted: true, ask: async () => ({ capabilities, model_info: {} }) }, "m");
  expect(found.quirks?.reasoningControl).toBe(control);
});

test("Anthropic's own fallback models and threads reach no other vendor", async () => {
  const { send } = await startVendor(["zai", "glm-4.7", "anthropic", "anthropic-compatible"]);
  const own = { fallbacks: [{ model: "claude-opus-4-7" }], fallback_credit_token: "token", thread: {} };
  const { exchange } = await send(own, { text: "Hi" });
  expect(exchange.lost).toEqual(expect.arrayContaining(Object.keys(own)));
  expect(JSON.stringify(exchange.sent)).not.toContain("claude");
});
