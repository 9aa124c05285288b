import { expect, test } from "vitest";
import { KEY_HEADERS, payloads, start } from "./wire.ts";

const off = { thinking: { type: "disabled" } };
const forced = { tools: [{ name: "read", input_schema: { type: "object" } }], tool_choice: { type: "any" } };
const anthropicHeaders = (more: object) => ({ headers: { ...KEY_HEADERS.anthropic("key"), ...more } });

test.each([
  ["anthropic", "standard", off, "claude-haiku-5-5", "claude-opus-5-5"],
  ["anthropic", "standard", off, "claude-sonnet-5", "claude-fable-5"],
  ["anthropic", "standard", { thinking: { type: "between_tools" } }, "claude-sonnet-5-5", "claude-opus-5-5"],
  [
    "anthropic",
    "standard",
    { max_tokens: 4000, thinking: { type: "enabled", budget_tokens: 2000 } },
    "claude-sonnet-4-6",
    "claude-sonnet-5-5",
  ],
  ["anthropic", "standard", forced, "claude-fable-5", "claude-fable-5-1"],
  ["openai-chat", "zai", off, "glm-4.7", "glm-5.3"],
  ["openai-chat", "zai", { reasoning_effort: "medium" }, "glm-4.7", "glm-5.4"],
  ["openai-chat", "moonshot", { thinking: { type: "enabled" } }, "kimi-k2.6", "kimi-k3"],
] as const)("in %s, %s takes %j for %s and not for %s", async (format, dialect, fields, taking, refusing) => {
  const { verdict } = await start(format, { dialect });
  expect(await verdict({ ...fields, model: taking })).toBe("accepted");
  expect(await verdict({ ...fields, model: refusing })).toMatch(/^400 .*not supported/);
});

test("bound thinking is refused after a change, or dropped on request", async () => {
  const { provider, send, verdict } = await start("anthropic", { script: () => ({ thinking: "Hmm", text: "Yes" }) });
  const model = "claude-opus-5-5";
  const { content } = await (await send({ model })).json();
  const after = (first: string) => ({
    model,
    messages: [
      { role: "user", content: first },
      { role: "assistant", content },
      { role: "user", content: "On" },
    ],
  });
  const thinking = { type: "adaptive", block_binding: { prefix_mismatch_behavior: "drop_block" } };
  const beta = anthropicHeaders({ "anthropic-beta": "thinking-binding-controls-2026-08-01" });
  expect(await verdict(after("Hi"))).toBe("accepted");
  expect(await verdict(after("Edited"))).toContain("bound to a different conversation");
  expect(await verdict({ ...after("Edited"), thinking })).toContain("block_binding: Extra inputs");
  expect(await verdict({ ...after("Edited"), thinking }, beta)).toBe("accepted");
  expect(provider.requests.slice(1).map(({ messages }) => messages[1].thinking)).toEqual(["Hmm", ""]);
});

test("the version 2026-10-21 has no sampling settings", async () => {
  const { verdict } = await start("anthropic");
  const version = anthropicHeaders({ "anthropic-version": "2026-10-21" });
  expect([await verdict({ top_k: 1 }), await verdict({}, version)]).toEqual(["accepted", "accepted"]);
  expect(await verdict({ top_k: 1 }, version)).toContain("top_k: Extra inputs");
});

test("Z.ai streams arguments only on request, and tells a spent quota only by its code", async () => {
  const answer = { toolCalls: [{ name: "read", input: { path: "a long path" } }], deltaSize: 10 };
  const { send, verdict } = await start("openai-chat", {
    dialect: "zai",
    script: [answer, answer, { error: "quota" }],
  });
  const pieces = async (fields: object) =>
    (await payloads(await send(fields, { stream: true }))).filter(
      ({ choices }) => choices[0]?.delta.tool_calls?.[0].function.arguments,
    ).length;
  expect([await pieces({}), await pieces({ tool_stream: true })]).toEqual([1, 3]);
  expect(await verdict()).toMatch(/^429 \{"error":\{"code":"1308","message"/);
});

test("Moonshot refuses a program that does not name itself", async () => {
  const { verdict } = await start("openai-chat", { dialect: "moonshot" });
  expect(await verdict({}, { headers: { "user-agent": "" } })).toContain("User-Agent");
});
