import { describe, expect, test } from "vitest";
import { foldStream } from "../../src/gateway/formats/fold.ts";
import { scriptedCallsStream } from "../../src/gateway/formats/replay.ts";
import {
  assistant,
  call,
  chatModel,
  chunk,
  claudeModel,
  readAll,
  result,
  send,
  serve,
  text,
  tool,
  translate,
  user,
  vendorModel,
} from "./harness.ts";

const script = () => ({ thinking: "Plan it", toolCalls: [{ name: "Read", input: { path: "a" } }] });
const thinking = { type: "enabled", budget_tokens: 2048 };
const followUp = ({ content }) => ({
  thinking,
  tools: [tool()],
  messages: [user("Go"), assistant(...content), user(...content.filter(({ id }) => id).map(({ id }) => result(id)))],
});

async function twoSteps(model, dialect) {
  const ask = await serve(model, { dialect, script });
  const first = await ask({ thinking, tools: [tool()] });
  return { first: first.message, second: (await ask(followUp(first.message))).sent };
}

describe("reasoning goes back", () => {
  test.each([
    ["deepseek", "reasoning_content", { reasoning_content: "Plan it" }],
    ["cerebras", "reasoning", { reasoning: "Plan it" }],
    ["openrouter", "reasoning_details", { reasoning_details: [{ text: "Plan it", signature: expect.any(String) }] }],
    ["local", "think_tags", { content: "<think>Plan it</think>\n\n" }],
  ])("replay-content: %s takes it as %s", async (dialect, reasoningReplay, fields) => {
    const { first, second } = await twoSteps(chatModel({ quirks: { reasoningReplay } }), dialect);
    expect(first.content).toMatchObject([{ type: "thinking" }, { type: "tool_use" }]);
    expect(second.messages[1]).toMatchObject(fields);
  });

  test("replay-content: it is left out where no field takes it", async () => {
    const { second } = await twoSteps(chatModel(), "cerebras");
    expect(JSON.stringify(second)).not.toContain("Plan it");
  });

  test("replay-gemini: a Chat call's signature returns on that call, and foreign calls get the stand-in", () => {
    const model = chatModel({ quirks: { reasoningReplay: "extra_content" } });
    const extra_content = { google: { thought_signature: "c2ln" } };
    const called = { function: { name: "Read", arguments: "{}" } };
    const tool_calls = [
      { id: "a", extra_content, ...called },
      { id: "b", function: { name: "Read", arguments: '{"b":1}' } },
    ];
    const { message } = readAll(translate({}, model), [chunk({ tool_calls }, "stop")]);
    const extras = (reply) =>
      translate(followUp(reply), model).sent.messages[1].tool_calls.map((each) => each.extra_content);
    expect(extras(message)).toEqual([extra_content, undefined]);
    expect(extras({ content: [call("x")] })).toEqual([
      { google: { thought_signature: "skip_thought_signature_validator" } },
    ]);
  });

  test("replay-gemini: encrypted details return with the call id that they name, even if they come late", () => {
    const model = chatModel({ quirks: { reasoningReplay: "reasoning_details" } });
    const reasoning_details = [{ type: "reasoning.encrypted", data: "c2ln", id: "tool_Read_1", index: 0 }];
    const calls = chunk({ tool_calls: [{ index: 0, id: "tool_Read_1", function: { name: "Read", arguments: "{}" } }] });
    for (const pieces of [
      [chunk({ reasoning_details }), calls],
      [calls, chunk({ reasoning_details })],
    ]) {
      const { message } = readAll(translate({}, model), [...pieces, chunk({}, "tool_calls")]);
      expect(translate(followUp(message), model).sent.messages[1]).toMatchObject({
        reasoning_details,
        tool_calls: [{ id: "tool_Read_1" }],
      });
    }
  });

  test("Claude's thinking that was cut before its signature is not sent back", () => {
    const model = chatModel({ quirks: { reasoningReplay: "reasoning_details" } });
    const reasoning_details = [{ type: "reasoning.text", format: "anthropic-claude-v1", text: "Half" }];
    const { message } = readAll(translate({}, model), [chunk({ reasoning_details, content: "Hi" }, "stop")]);
    expect(translate(followUp(message), model).sent.messages[1]).toEqual({ role: "assistant", content: "Hi" });
  });

  test("foreign-signature: each model gets its own thinking back, and no other's", async () => {
    const models = [
      claudeModel(),
      vendorModel(),
      vendorModel({ provider: { id: "second" } }),
      chatModel({ quirks: { reasoningReplay: "reasoning_content" } }),
      chatModel({ id: "sibling", quirks: { reasoningReplay: "reasoning_content" } }),
    ];
    for (const author of models) {
      // The provider refuses a signature that differs by a byte from the one it issued.
      const { first, second } = await twoSteps(author);
      expect(JSON.stringify(second)).toContain("Plan it");
      for (const other of models.filter((model) => model !== author)) {
        const { body, lost } = await send(followUp(first), other);
        expect(body.toString()).not.toMatch(/Plan it|signature/);
        expect(lost).toContain("thinking");
      }
    }
  });

  test("foreign-signature: Claude's reach the client untouched", async () => {
    const { first, second } = await twoSteps(claudeModel());
    expect(second.messages[1].content).toEqual(first.content);
  });
});

describe("think-tags", () => {
  const read = (pieces, model = chatModel()) =>
    readAll(translate({}, model), [...pieces.map((content) => chunk({ content })), chunk({}, "stop")]).message.content;

  test("a leading tag is thinking however it is split, and later tags stay text", () => {
    const whole = "\n<think>a < b</think>\n\nc <think>d</think>";
    for (const pieces of [[whole], [...whole], ...[...whole].map((_, at) => [whole.slice(0, at), whole.slice(at)])]) {
      expect(read(pieces)).toMatchObject([{ type: "thinking", thinking: "a < b" }, text("c <think>d</think>")]);
    }
  });

  test("what only begins like a tag is kept", () => {
    expect(read([" <thi", "s>"])).toEqual([text(" <this>")]);
    expect(read(["<thi"])).toEqual([text("<thi")]);
    const cut = readAll(translate({}, chatModel()), [chunk({ content: "<think>a</th" }, "length")]);
    expect(cut.message.content).toMatchObject([{ thinking: "a</th" }]);
    expect(read(["<think>a</think>"], chatModel({ quirks: { thinkTags: false } }))).toEqual([text("<think>a</think>")]);
  });
});

describe("calls made again after a crash", () => {
  const calls = [
    { toolUseId: "toolu_1", toolName: "Read", input: { path: 'a"\n' } },
    { toolUseId: `toolu_${"2".repeat(70)}`, toolName: "Read", input: {} },
  ];
  const reply = foldStream(scriptedCallsStream(calls, "some-model"));

  test("keep their ids and input", () => {
    const content = calls.map(({ toolUseId, toolName, input }) => call(toolUseId, toolName, input));
    expect(reply).toMatchObject({ model: "some-model", stop_reason: "tool_use", content });
  });

  test.each([
    ["deepseek", { reasoningReplay: "reasoning_content", reasoningControl: "thinking_object" }],
    ["moonshot", { reasoningReplay: "reasoning_content", callIds: "function-indexed" }],
    ["mistral", { callIds: "nine-characters", streamUsageOption: false }],
  ])("are accepted by %s", async (dialect, quirks) => {
    expect((await send(followUp(reply), chatModel({ quirks }), dialect)).message.stop_reason).toBe("end_turn");
  });

  test("turn thinking off where the provider would miss it", async () => {
    const demanding = vendorModel({ quirks: { reasoningReplay: "reasoning_content" } });
    expect((await send(followUp(reply), claudeModel())).sent.thinking).toEqual({ type: "disabled" });
    expect((await send({ ...followUp(reply), thinking: undefined }, demanding)).sent.thinking).toEqual({
      type: "disabled",
    });
    const adaptive = { type: "adaptive" };
    expect((await send({ ...followUp(reply), thinking: adaptive }, claudeModel())).sent.thinking).toEqual(adaptive);
  });
});
