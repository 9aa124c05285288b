import { describe, expect, test } from "vitest";
import { startGateway } from "../support/gateway.ts";
import { assistant, call, marker, readAll, result, text, tool, translate, user } from "./harness.ts";
import { startVendor } from "./properties/vendors.ts";

const HI = { text: "Hi" };
const OFF = { thinking: { type: "disabled" } };
const BUDGET = { thinking: { type: "enabled", budget_tokens: 2000 } };
const FORCED = { tools: [tool()], tool_choice: { type: "tool", name: "Read" } };
const effort = (level) => ({ thinking: { type: "adaptive" }, output_config: { effort: level } });
const claude = (id) => startVendor(["anthropic", id, "anthropic", "standard"]);

describe("Claude's thinking", () => {
  test.each([
    ["claude-opus-5-5", "adaptive", "auto"],
    ["claude-opus-6", "adaptive", "auto"],
    ["claude-sonnet-5-5", "between_tools", "auto"],
    ["claude-sonnet-5-6", "adaptive", "auto"],
    ["us.anthropic.claude-sonnet-5-6-v1:0", "adaptive", "auto"],
    ["claude-fable-5", "adaptive", "tool"],
    ["claude-fable-5-2", "adaptive", "auto"],
    ["claude-haiku-5-5", "disabled", "tool"],
    ["claude-opus-5-20260301", "disabled", "tool"],
  ])("%s is turned down to %s, and a forced call is sent as %s", async (id, type, choice) => {
    const { send } = await claude(id);
    for (const model of [id, "another"]) {
      const sent = async (fields) => (await send({ model, ...fields }, HI)).exchange.sent;
      const off = await sent(OFF);
      expect([off.thinking.type, off.output_config?.effort]).toEqual([type, type === "adaptive" ? "low" : undefined]);
      expect(await sent(BUDGET)).toMatchObject(effort("low"));
      expect((await sent(FORCED)).tool_choice.type).toBe(choice);
    }
  });

  describe("with an effort in a system message", () => {
    const model = "claude-opus-5-6";
    const messages = [
      user("Hello"),
      { role: "system", content: "Note", output_config: { effort: "medium" } },
      assistant("Hi"),
      { role: "system", content: [], output_config: { effort: "high" } },
      user("More"),
    ];
    const request = { model, messages, ...effort("medium") };

    test("the session's effort outranks it, and a change of effort edits no message", async () => {
      const vendor = await claude(model);
      const [max, none] = ["max", "none"].map((level) => translate(request, vendor.model, { effort: level }).sent);
      expect([max.output_config, none.output_config]).toEqual([{ effort: "max" }, { effort: "low" }]);
      expect(JSON.stringify(max.messages)).not.toContain("effort");
      expect(max.messages).toHaveLength(4);
      expect(none.messages).toEqual(max.messages);
    });

    test("it stays where no effort was chosen, and another vendor gets the last one", async () => {
      const { exchange } = await (await claude(model)).send(request, HI);
      expect(exchange.sent.messages[3].output_config).toEqual({ effort: "high" });
      const other = await (await startVendor(["openai", "gpt-5.2", "openai-responses"])).send(request, HI);
      expect(other.exchange.sent.reasoning.effort).toBe("high");
    });
  });

  test.each([
    ["claude-opus-5-6", {}, "Hmm"],
    ["claude-fable-5-1", effort("high"), "Hmm"],
    ["claude-haiku-5-5", OFF, ""],
    ["claude-sonnet-5-5", OFF, ""],
  ])("%s with %j goes on after the history has changed", async (model, fields, kept) => {
    const { send } = await claude(model);
    const first = await send({ model, system: "Old" }, { thinking: "Hmm", text: "Hi" });
    const messages = [user("Hello"), assistant(...readAll(first.exchange, [first.bytes]).message.content), user("On")];
    const thinkingUnder = async (system) =>
      (await send({ model, system, messages, ...fields }, HI)).seen.messages[1].thinking;
    expect([await thinkingUnder("Old"), await thinkingUnder("New")]).toEqual([kept, ""]);
  });

  test("a client's own choice about stale thinking stands", async () => {
    const thinking = { type: "adaptive", block_binding: { prefix_mismatch_behavior: "error" } };
    const { model } = await claude("claude-opus-5-6");
    expect(translate({ thinking }, model).sent.thinking).toEqual(thinking);
  });
});

test("sampling settings are left out for a version of Anthropic's API that has none", async () => {
  const { model } = await claude("claude-haiku-4-5");
  const version = { "anthropic-version": "2026-10-21" };
  const request = { temperature: 0.5, top_k: 3 };
  expect(translate(request, model).sent).toMatchObject(request);
  for (const { sent, headers, lost } of [
    translate(request, model, { clientHeaders: version }),
    translate(request, { ...model, provider: { ...model.provider, headers: version } }),
  ]) {
    expect([sent.temperature, sent.top_k, lost]).toEqual([undefined, undefined, ["sampling settings"]]);
    expect(headers).toMatchObject(version);
  }
});

test.each([
  [["zai", "glm-5.3", "openai-chat", "zai"], { type: "enabled" }],
  [["zai", "glm-5.4-flash", "openai-chat", "zai"], { type: "enabled" }],
  [["moonshot", "kimi-k3", "openai-chat", "moonshot"], undefined],
  [["moonshot", "kimi-k3.1-pro", "openai-chat", "moonshot"], undefined],
  [["fireworks", "accounts/fireworks/models/glm-5p3", "openai-chat"], undefined],
])("%j always thinks, at one of its three levels", async (row, thinking) => {
  const { send } = await startVendor(row);
  for (const [fields, level] of [
    [OFF, "low"],
    [effort("medium"), "low"],
    [effort("xhigh"), "high"],
    [effort("max"), "max"],
  ]) {
    const { sent } = (await send(fields, HI)).exchange;
    expect([sent.thinking, sent.reasoning_effort]).toEqual([thinking, level]);
  }
});

test("GLM goes on thinking in the Anthropic format, even in a tool loop that another model began", async () => {
  const { send } = await startVendor(["zai", "glm-5.3", "anthropic", "zai"]);
  const messages = [user("Hello"), assistant(call("a")), user(result("a"))];
  expect((await send({ ...OFF, tools: [tool()], messages }, HI)).exchange.sent.thinking.type).toBe("enabled");
});

test("an older GLM still turns off, and Z.ai is asked to stream a call's arguments", async () => {
  const { send } = await startVendor(["zai", "glm-4.7", "openai-chat", "zai"]);
  expect((await send({ ...OFF, tools: [tool()] }, HI)).exchange.sent).toMatchObject({ ...OFF, tool_stream: true });
  expect((await send({}, HI)).exchange.sent).not.toHaveProperty("tool_stream");
});

test("an OpenRouter alias of Claude gets cache markers, and is treated as the newest of its line", async () => {
  const { send } = await startVendor(["openrouter", "~anthropic/claude-opus-latest", "openai-chat", "openrouter"]);
  const { exchange } = await send({ ...OFF, ...FORCED, messages: [user(text("Hello", marker))] }, HI);
  expect(exchange.sent).toMatchObject({
    messages: [{ content: [marker] }],
    reasoning: { effort: "low" },
    tool_choice: "auto",
  });
});

test.each(["openai-chat", "openai-responses", "anthropic"])("OpenRouter is told the session in %s", async (format) => {
  const { model } = await startVendor(["openrouter", "qwen/qwen3-coder", format]);
  const ids = ["one", "one", "two"].map(
    (key) => translate({}, model, { conversationKey: key }).headers["x-session-id"],
  );
  expect(ids).toEqual([expect.stringMatching(/^[\w-]{32}$/), ids[0], expect.not.stringContaining(ids[0])]);
});

test("vLLM gets its reasoning back in a tool loop", async () => {
  const { send } = await startVendor(["vllm", "qwen3", "openai-chat", "vllm"]);
  const first = await send({ tools: [tool()] }, { thinking: "Hmm", toolCalls: [{ name: "Read", input: {} }] });
  const { content } = readAll(first.exchange, [first.bytes]).message;
  const messages = [user("Hello"), assistant(...content), user(result(content[1].id))];
  expect((await send({ tools: [tool()], messages }, HI)).exchange.sent.messages[1].reasoning).toBe("Hmm");
});

test("a host of Claude that does not know block_binding gets the request again without it", async () => {
  const message = "thinking.adaptive.block_binding: Extra inputs are not permitted";
  const { upstream, ask } = await startGateway([{ error: "invalid_request", message }, HI], {
    provider: { format: "anthropic" },
    route: { model: "work/claude-opus-5-6" },
  });
  expect(await ask({ model: "claude-opus-5-6", ...effort("high") })).toMatchObject({ error: undefined, text: "Hi" });
  expect(upstream.requests[1].body.thinking).toEqual({ type: "adaptive" });
  expect(upstream.requests[1].headers["anthropic-beta"]).toBeUndefined();
});
