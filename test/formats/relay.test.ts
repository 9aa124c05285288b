import Anthropic from "@anthropic-ai/sdk";
import { describe, expect, test } from "vitest";
import { injectExtendedContextBeta } from "../../src/gateway/formats/extended-context.ts";
import {
  assistant,
  call,
  chatModel,
  claudeModel,
  eventsOf,
  marker,
  readAll,
  result,
  sse,
  text,
  tool,
  translate,
  user,
  vendorModel,
} from "./harness.ts";

const usage = { input_tokens: 20, cache_read_input_tokens: 80, cache_creation_input_tokens: 5, output_tokens: 1 };
const opening = { type: "message_start", message: { id: "msg_1", model: "served", usage, novel: 1 } };
const block = (index, content_block, ...deltas) => [
  { type: "content_block_start", index, content_block },
  ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
  { type: "content_block_stop", index },
];
const json = (partial_json) => ({ type: "input_json_delta", partial_json });
const closing = (stop_reason, more = {}) => [
  { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 9 }, ...more },
  { type: "message_stop" },
];
const read = (model, events, request = {}) => readAll(translate(request, model), events.flat().map(sse));

describe("requests", () => {
  test("Anthropic gets what the client sent, but for the model and the cap", () => {
    const request = {
      model: "anthropic/claude-sonnet-4-6[1m]",
      max_tokens: 64_000,
      stream: true,
      system: "Prompt",
      novel: { a: 1 },
      thinking: { type: "adaptive", display: "updates" },
      output_config: { effort: "max", novel: 1 },
      tools: [tool("Read", { a: { pattern: "\\p{L}" } }, { novel: 1, ...marker })],
      messages: [
        { role: "user", content: "Go", novel: 1 },
        { role: "system", content: [], output_config: { effort: "low" } },
        assistant(
          { type: "redacted_thinking", data: "ZGF0YQ==" },
          { type: "novel", a: 1 },
          { ...call("toolu_1"), novel: 1 },
        ),
        user(result("toolu_1", "ok", { novel: 1 }), text("More", marker)),
      ],
    };
    expect(translate(request, claudeModel())).toMatchObject({ lost: [] });
    expect(translate(request, claudeModel()).sent).toEqual({
      ...request,
      model: "claude-sonnet-4-6",
      max_tokens: 32_000,
    });
  });

  test("another vendor gets unknown fields, but no unknown blocks", () => {
    const { sent, lost } = translate({ novel: 1, messages: [user("Go", { type: "novel" })] }, vendorModel());
    expect(sent).toMatchObject({ novel: 1, messages: [user("Go")] });
    expect(lost).toEqual(["novel block"]);
  });

  test("the client's betas and version go only where they are known, beside the config's", () => {
    const options = { clientHeaders: { "anthropic-beta": "a,b", "anthropic-version": "2099-01-01", cookie: "c" } };
    const provider = { headers: { "anthropic-beta": "c,a" } };
    expect(translate({}, claudeModel({ provider }), options).headers).toEqual({
      "content-type": "application/json",
      "anthropic-version": "2099-01-01",
      "anthropic-beta": "c,a,b",
    });
    expect(translate({}, vendorModel(), options).headers).toEqual({
      "content-type": "application/json",
      "anthropic-version": "2023-06-01",
    });
  });

  test("error-masking: an Anthropic error body is kept for the client", () => {
    const body = '{"type":"error", "error":{"type":"invalid_request_error","message":"Invalid `signature`"}}';
    expect(translate({}, vendorModel()).classifyError(400, {}, body).relayBody).toBe(body);
    expect(translate({}, vendorModel()).classifyError(502, {}, "<html>").relayBody).toBeUndefined();
    expect(translate({}, chatModel()).classifyError(400, {}, body).relayBody).toBeUndefined();
  });
});

describe("replies", () => {
  test("unknown blocks, fields and citations arrive, and fold as the official client folds them", async () => {
    const citation = { type: "web_search_result_location", url: "https://example.com", cited_text: "a" };
    const { stream, message, reader } = read(claudeModel(), [
      opening,
      { type: "ping" },
      block(0, { type: "thinking", thinking: "", signature: "" }, { type: "signature_delta", signature: "c2ln" }),
      block(1, { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: {} }, json('{"q"'), json(":1}")),
      block(2, { type: "novel", a: [1] }),
      block(3, text(""), { type: "citations_delta", citation }, { type: "text_delta", text: "One" }),
      block(4, text(""), { type: "text_delta", text: "Two" }),
      block(5, { ...call("toolu_1"), caller: { type: "direct" } }, json('{"a"'), json(":1}")),
      closing("tool_use", { usage: { output_tokens: 9, server_tool_use: { web_search_requests: 1 } } }),
    ]);
    expect(message).toMatchObject({
      id: "msg_1",
      model: "served",
      novel: 1,
      usage: { server_tool_use: { web_search_requests: 1 } },
    });
    expect(message.content).toEqual([
      { type: "thinking", thinking: "", signature: "c2ln" },
      { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { q: 1 } },
      { type: "novel", a: [1] },
      text("One", { citations: [citation] }),
      text("Two"),
      { ...call("toolu_1", "Read", { a: 1 }), caller: { type: "direct" } },
    ]);
    expect(reader.tokens).toEqual({ input: 20, output: 9, cacheRead: 80, cacheWrite: 5, searches: 1 });

    const client = new Anthropic({ apiKey: "made-up", fetch: async () => new Response(stream) });
    expect(await client.messages.stream({ model: "m", max_tokens: 1, messages: [] }).finalMessage()).toMatchObject(
      message,
    );
  });

  test("an unknown event and stop reason pass", () => {
    const { stream, message } = read(claudeModel(), [opening, { type: "novel", a: 1 }, closing("compaction")]);
    expect(eventsOf(stream)[1]).toEqual({ type: "novel", a: 1 });
    expect(message.stop_reason).toBe("compaction");
  });

  test.each([vendorModel(), claudeModel({ quirks: { anthropicBetas: false } })])(
    "id-repeat: $id cannot repeat an id",
    (model) => {
      const events = [opening, block(0, call("call_0")), block(1, call("call_0", "Glob")), closing("tool_use")];
      const first = read(model, events).message;
      const messages = [user("Go"), assistant(...first.content), user(...first.content.map(({ id }) => result(id)))];
      const second = read(model, events, { messages }).message;
      expect(new Set([first, ...first.content, second, ...second.content].map(({ id }) => id)).size).toBe(6);
      const [one, two] = translate({ messages }, model).sent.messages[1].content;
      expect([one.id, two.id]).toEqual(["call_0", expect.not.stringMatching(/^call_0$/)]);
    },
  );

  test.each(['{"a":', ""])("cut-arguments: %j is not relayed", (partial) => {
    const { message } = read(claudeModel(), [opening, block(0, call("toolu_1"), json(partial)), closing("max_tokens")]);
    expect(message).toMatchObject({ content: [], stop_reason: "max_tokens" });
  });

  test("cut-stream and error-in-200: are failures", () => {
    const begun = [opening, block(0, text(""), { type: "text_delta", text: "a" })];
    expect(read(claudeModel(), begun).failure.kind).toBe("server");
    const error = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };
    expect(read(claudeModel(), [opening, block(0, text(""))[0], error])).toMatchObject({
      stream: "",
      failure: { kind: "overloaded" },
    });
  });

  test("usage-zero: zeros at the end do not erase the counts from the start", () => {
    const { reader } = read(vendorModel(), [
      opening,
      closing("end_turn", { usage: { input_tokens: 0, output_tokens: 3 } }),
    ]);
    expect(reader.tokens).toEqual({ input: 20, output: 3, cacheRead: 80, cacheWrite: 5 });
  });

  test("one JSON message is read like a stream", () => {
    const content = [{ type: "thinking", thinking: "a", signature: "s" }, text("b"), call("toolu_1", "Read", { a: 1 })];
    const whole = { id: "msg_1", type: "message", content, stop_reason: "tool_use", usage };
    expect(readAll(translate({}, claudeModel()), [JSON.stringify(whole)]).message).toMatchObject(whole);
  });
});

describe("the extended context beta", () => {
  const flag = "context-1m-2025-08-07";

  test("joins other betas once, in any letter case", () => {
    const headers = { "Anthropic-Beta": "a, b", other: "c" };
    injectExtendedContextBeta(headers, "claude-opus-4-7", true);
    injectExtendedContextBeta(headers, "claude-opus-4-7", true);
    expect(headers).toEqual({ "anthropic-beta": `a,b,${flag}`, other: "c" });
  });

  test("is only for a capable model that is asked for it", () => {
    expect(injectExtendedContextBeta({}, "claude-opus-4-6", false)).toEqual({});
    expect(injectExtendedContextBeta({}, "claude-haiku-4-5", true)).toEqual({});
  });

  test.each([
    claudeModel({ useExtendedContext: true }),
    vendorModel({ id: "claude-opus-4-6", claude: true, useExtendedContext: true }),
    chatModel({ id: "anthropic/claude-sonnet-4.6", claude: true, useExtendedContext: true }),
  ])("is a header on the way to $reference", (model) => {
    const { headers, body } = translate({}, model);
    expect(headers["anthropic-beta"]).toBe(flag);
    expect(body.includes(flag)).toBe(false);
  });

  test("does not follow a request to a fallback that lacks it", () => {
    const options = { clientHeaders: { "anthropic-beta": `${flag},a` } };
    expect(
      translate({ model: "claude-opus-4-6" }, claudeModel({ id: "claude-haiku-4-5" }), options).headers[
        "anthropic-beta"
      ],
    ).toBe("a");
  });
});
