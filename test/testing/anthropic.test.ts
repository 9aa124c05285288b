import { query } from "@anthropic-ai/claude-agent-sdk";
import Anthropic from "@anthropic-ai/sdk";
import { expect, test } from "vitest";
import { createSandbox } from "../support/sandbox.ts";
import { KEY_HEADERS, start } from "./wire.ts";

const user = (...content: object[]) => ({ role: "user", content });
const assistant = (...content: object[]) => ({ role: "assistant", content });
const text = (words = "Hi") => ({ type: "text", text: words });
const use = (id = "a") => ({ type: "tool_use", id, name: "read", input: {} });
const result = (id = "a", content: unknown = "ok") => ({ type: "tool_result", tool_use_id: id, content });
const tool = { name: "read", input_schema: { type: "object" as const } };
const system = { role: "system", content: "Be brief" };
const hi = user(text());
const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA" } };

test.for(["streamed", "whole"])("the official client reads a %s reply and can send it back", async (mode) => {
  const toolCalls = [
    { name: "read", input: { path: "世界 🌍.txt" } },
    { name: "read", input: {} },
  ];
  const usage = { input: 10, output: 20, cacheRead: 30, cacheWrite: 40 };
  const { provider } = await start("anthropic", {
    script: [{ thinking: "Let me look", text: "Reading 🌍 both", toolCalls, usage }, { text: "a</end>b" }],
  });
  const { messages } = new Anthropic({ baseURL: provider.url, apiKey: "key", authToken: null, maxRetries: 0 });
  const ask = (history: unknown[]) => {
    const body = { model: "m", max_tokens: 99, tools: [tool], stop_sequences: ["</end>"], messages: history as never };
    return mode === "streamed" ? messages.stream(body).finalMessage() : messages.create(body);
  };

  const first = await ask([hi]);
  expect(first).toMatchObject({
    content: [{ thinking: "Let me look" }, { text: "Reading 🌍 both" }, ...toolCalls],
    stop_reason: "tool_use",
    usage: { input_tokens: 10, output_tokens: 20, cache_read_input_tokens: 30, cache_creation_input_tokens: 40 },
  });
  const ids = first.content.flatMap((block) => (block.type === "tool_use" ? [block.id] : []));
  const second = await ask([hi, assistant(...first.content), user(result(ids[0]), result(ids[1], [text("2"), image]))]);
  expect(second).toMatchObject({ content: [{ text: "a" }], stop_reason: "stop_sequence", stop_sequence: "</end>" });
  expect(second.id).not.toBe(first.id);
  expect(provider.requests[1]).toMatchObject({
    step: 1,
    tools: ["read"],
    messages: [{ text: "Hi" }, { thinking: "Let me look", toolCalls }, { images: 1 }],
    toolResults: [
      { id: ids[0], name: "read", text: "ok" },
      { id: ids[1], name: "read", text: "2" },
    ],
  });
  const counted = await messages.countTokens({ model: "m", messages: [{ role: "user", content: "12345678" }] });
  expect(counted).toEqual({ input_tokens: 2 });
});

test.for(["claude-opus-5-6", "claude-sonnet-4-6", "claude-haiku-4-5"])(
  "takes everything that the real SDK sends to %s",
  async (model) => {
    const { provider } = await start("anthropic", {
      script: [
        { thinking: "I need a tool", toolCalls: [{ name: "ToolSearch", input: { query: "select:WebFetch" } }] },
        { text: "Found it" },
      ],
    });
    const { env, project } = createSandbox({
      ANTHROPIC_BASE_URL: provider.url,
      ANTHROPIC_API_KEY: "key",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    });
    const events = [];
    for await (const event of query({ prompt: "Hi", options: { model, env, cwd: project } })) events.push(event);

    expect(events).toContainEqual(expect.objectContaining({ type: "result", result: "Found it" }));
    expect(provider.rejections).toEqual([]);
    expect(JSON.stringify(provider.requests[1].body)).toContain("tool_reference");
  },
);

const marked = { ...text(), cache_control: { type: "ephemeral" } };
const thinking = { type: "enabled", budget_tokens: 1024 };

test.for<[string, object]>([
  ["betas: Extra inputs", { betas: [] }],
  ["context_management: Extra inputs", { context_management: { edits: [] } }],
  ["thinking.display", { thinking: { type: "adaptive", display: "updates" } }],
  ["max_tokens: Field required", { max_tokens: undefined }],
  ["max_tokens: Too small", { max_tokens: 0 }],
  ["must be greater than `thinking.budget_tokens`", { thinking }],
  ["forces tool use", { thinking, max_tokens: 2000, tools: [tool], tool_choice: { type: "any" } }],
  ["not found in provided tools", { tools: [tool], tool_choice: { type: "tool", name: "write" } }],
  ["Tool names must be unique", { tools: [tool, tool] }],
  ["tools.0.name", { tools: [{ ...tool, name: "a.b" }] }],
  ["at the top level", { tools: [{ ...tool, input_schema: { type: "object", anyOf: [] } }] }],
  ["A maximum of 4", { messages: [user(marked, marked, marked, marked, marked)] }],
  ["messages.0.role", { messages: [{ role: "tool", content: "x" }] }],
  ["Unexpected role", { messages: [system, hi] }],
  ["must follow a 'user' message", { messages: [hi, assistant(text()), system] }],
  ["non-empty content", { messages: [hi, assistant(), hi] }],
  ["text content blocks must be non-empty", { messages: [user(text(" "))] }],
  ["text.extra: Extra inputs", { messages: [user({ ...text(), extra: 1 })] }],
  ["can only be in `assistant`", { messages: [user(use())] }],
  ["messages.1.content.0.id", { messages: [hi, assistant(use("functions.read:0")), user(result("functions.read:0"))] }],
  ["without `tool_result`", { messages: [hi, assistant(use(), use("b")), user(result())] }],
  ["without `tool_result`", { messages: [hi, assistant(use()), user(text(), result())] }],
  ["unexpected `tool_use_id`", { messages: [user(result())] }],
  ["ids must be unique", { messages: [hi, assistant(use()), user(result()), assistant(use()), user(result())] }],
])("refuses: %s", async ([reason, fields]) => {
  const { verdict } = await start("anthropic");
  expect(await verdict(fields)).toContain(reason);
});

test("needs the version header", async () => {
  const { verdict } = await start("anthropic");
  expect(await verdict({}, { headers: {} })).toContain("anthropic-version: header is required");
});

test("takes back only the thinking that it signed, unchanged", async () => {
  const script = () => ({ thinking: "Hm", text: "Yes" });
  const [issuer, twin, stranger] = await Promise.all(
    ["shared", "shared", undefined].map((secret) => start("anthropic", { script, secret })),
  );
  const [thought, said] = (await (await issuer.send()).json()).content;
  const replay = (block: object) => ({ messages: [hi, assistant(block, said), hi] });

  expect(await twin.verdict(replay(thought))).toBe("accepted");
  expect(await stranger.verdict(replay(thought))).toContain("Invalid `signature`");
  expect(await issuer.verdict(replay({ ...thought, thinking: "Hmm" }))).toContain("Invalid `signature`");
});

test("a compatible vendor refuses what only Anthropic has", async () => {
  const [own, other] = await Promise.all([start("anthropic"), start("anthropic", { dialect: "anthropic-compatible" })]);
  const reference = result("a", [{ type: "tool_reference", tool_name: "read" }]);
  const headers = { ...KEY_HEADERS.anthropic("key"), "anthropic-beta": "context-management-2025-06-27" };
  const requests: Parameters<typeof own.verdict>[] = [
    [{ context_management: { edits: [] } }, { headers }],
    [{ messages: [hi, system] }],
    [{ tools: [tool, { ...tool, name: "later", defer_loading: true }] }],
    [{ tools: [tool], messages: [hi, assistant(use()), user(reference)] }],
  ];

  for (const request of requests) {
    expect(await own.verdict(...request)).toBe("accepted");
    expect(await other.verdict(...request)).toMatch(/^400 /);
  }
});
