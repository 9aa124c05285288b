import { describe, expect, test } from "vitest";
import { callChunk, chatModel, chunk, eventsOf, readAll, sse, text, translate } from "./harness.ts";

const read = (...pieces) => readAll(translate({}, chatModel()), pieces);
const calls = ({ message }) =>
  message.content.filter(({ type }) => type === "tool_use").map(({ name, input }) => [name, input]);
const stop = chunk({}, "stop");

describe("tool calls", () => {
  test("interleaved-calls: each arrives whole", () => {
    const reply = read(
      callChunk(0, "a", "A", '{"x":'),
      callChunk(1, "b", "B", '{"y":2}'),
      chunk({ content: "Hm" }),
      callChunk(0, null, null, "1}"),
      stop,
    );
    expect(calls(reply)).toEqual([
      ["A", { x: 1 }],
      ["B", { y: 2 }],
    ]);
  });

  test("a whole call goes out as soon as the next one starts", () => {
    const reader = translate({}, chatModel()).readReply();
    expect(reader.push(Buffer.from(callChunk(0, "a", "A", '{"x":1}')))).toBe("");
    expect(reader.push(Buffer.from(callChunk(1, "b", "B", '{"y"')))).toMatch(/"name":"A".*content_block_stop[^B]*$/s);
  });

  test.each([
    [
      "no index",
      [
        [undefined, "a", "A", '{"x":1}'],
        [undefined, "b", "A", '{"x"'],
        [undefined, undefined, undefined, ":2}"],
      ],
    ],
    [
      "one index",
      [
        [0, "a", "A", '{"x":1}'],
        [0, "b", "A", '{"x":2}'],
      ],
    ],
    [
      "one id",
      [
        [0, "a", "A", '{"x":1}'],
        [0, "a", "A", '{"x":2}'],
      ],
    ],
    [
      "no ids",
      [
        [0, "", "A", '{"x":1}'],
        [0, "", "A", '{"x":2}'],
      ],
    ],
    [
      "empty ids and names later",
      [
        [1, "a", "A", ""],
        [1, "", "", '{"x":1}'],
        [2, "b", "A", '{"x":2}'],
        [3, "", "", ""],
      ],
    ],
    [
      "the id and name on every piece",
      [
        [0, "a", "A", '{"x"'],
        [0, "a", "A", ":1}"],
        [1, "b", "A", '{"x":2}'],
      ],
    ],
    [
      "a new id on every piece",
      [
        [0, "a", "A", '{"x"'],
        [0, "z", "", ":1}"],
        [1, "b", "A", '{"x":2}'],
      ],
    ],
    [
      "a late name",
      [
        [0, "a", "", '{"x":1}'],
        [0, "", "A", ""],
        [1, "b", "A", { x: 2 }],
      ],
    ],
  ])("call-index: %s", (_, deltas) => {
    const reply = read(...deltas.map((delta) => callChunk(...delta)), stop);
    expect(calls(reply)).toEqual([
      ["A", { x: 1 }],
      ["A", { x: 2 }],
    ]);
    expect(reply.message.content[0].id).not.toBe(reply.message.content[1].id);
  });

  test.each([
    ['{"a":', "length"],
    ["", "length"],
    ['{"a":"}', "length"],
    ['{"a":{"b":1}', "length"],
  ])("cut-arguments: %j, then %s", (args, reason) => {
    const reply = read(callChunk(0, "a", "Whole", "{}"), callChunk(1, "b", "Cut", args), chunk({}, reason));
    expect(reply.message.stop_reason).toBe("max_tokens");
    expect(calls(reply)).toEqual([["Whole", {}]]);
    expect(reply.stream).not.toContain("Cut");
  });

  test("cut-arguments: none at all are a cut only if the cap was reached", () => {
    const ending = (completion_tokens) =>
      read(callChunk(0, "a", "A", ""), chunk({}, "tool_calls", { usage: { completion_tokens } }));
    expect(calls(ending(9))).toEqual([["A", {}]]);
    expect(ending(4096).message).toMatchObject({ content: [], stop_reason: "max_tokens" });
  });

  test.each([
    [chunk({}, "tool_calls"), /made no call/],
    [callChunk(0, "a", "A", "{'x': 1}") + stop, /not valid JSON/],
    [callChunk(0, "a", "A", "[1]") + stop, /not valid JSON/],
    [callChunk(0, "a", "A", '{"a":"}') + stop, /not valid JSON/],
    [callChunk(0, "a", "A", '{"a":{"b":1}') + stop, /not valid JSON/],
    [callChunk(0, "a", "A", `{"a":${"[".repeat(200)}${"]".repeat(200)}}`) + stop, /not valid JSON/],
    [callChunk(0, "a", "", "{}") + stop, /no name/],
    [chunk({}, "function_call_filter: MALFORMED_FUNCTION_CALL"), /MALFORMED/],
  ])("malformed-call: is a mistake to tell the model (%#)", (stream, message) => {
    expect(read(stream)).toMatchObject({
      stream: "",
      failure: { kind: "mistake", message: expect.stringMatching(message) },
    });
  });
});

describe("content", () => {
  test("empty-deltas: open and close nothing", () => {
    const empty = { reasoning_content: "", reasoning: null, reasoning_details: [], tool_calls: [], refusal: null };
    const reply = read(sse({ choices: [] }), ...["a", "", "b"].map((content) => chunk({ ...empty, content })), stop);
    expect(reply.message.content).toEqual([text("ab")]);
  });

  test("mixed-delta: thinking, then text", () => {
    const reply = read(chunk({ content: "b", reasoning_content: "a", reasoning: "a" }), stop);
    expect(reply.message.content).toMatchObject([{ type: "thinking", thinking: "a" }, text("b")]);
  });

  test("content in parts is read", () => {
    const content = [{ type: "thinking", thinking: [text("a")] }, text("b")];
    expect(read(chunk({ content }, "stop")).message.content).toMatchObject([{ thinking: "a" }, text("b")]);
  });

  test.each([
    [callChunk(0, "a", "A", "{}") + stop, "tool_use"],
    [chunk({ content: "a" }, "tool_calls"), "end_turn"],
    [chunk({ content: "a" }, "length") + stop, "max_tokens"],
    [chunk({}, "content_filter"), "refusal"],
    [chunk({ refusal: "No" }, "stop"), "refusal"],
    [chunk({ content: "a" }, "eos"), "end_turn"],
  ])("stop-reason: %#", (stream, reason) => {
    expect(read(stream).message.stop_reason).toBe(reason);
  });

  test("utf8-split: any split, with a BOM, CRLF and comments", () => {
    const bytes = Buffer.from(`\ufeff: wait\n\n${chunk({ content: "世😀" })}${stop}`.replaceAll("\n", "\r\n"));
    for (let at = 0; at < bytes.length; at++) {
      expect(read(bytes.subarray(0, at), bytes.subarray(at)).message.content).toEqual([text("世😀")]);
    }
  });

  test("nothing is returned before the first content", () => {
    const reader = translate({}, chatModel()).readReply();
    expect(reader.push(Buffer.from(`: wait\n\n${chunk({ role: "assistant", content: "" })}`))).toBe("");
    expect(reader.push(Buffer.from(chunk({ content: "a" })))).toMatch(/^event: message_start/);
  });

  test("one JSON body is read like a stream", () => {
    const called = { function: { name: "A", arguments: "{}" } };
    const message = { content: "Hi", tool_calls: [called, { function: { name: "A", arguments: '{"b":1}' } }] };
    const body = JSON.stringify(
      { choices: [{ message, finish_reason: "stop" }], usage: { prompt_tokens: 5 } },
      null,
      2,
    );
    expect(read(body.slice(0, 9), body.slice(9)).message).toMatchObject({
      content: [text("Hi"), { name: "A" }, { name: "A" }],
      usage: { input_tokens: 5 },
    });
  });
});

describe("failures", () => {
  const error = { error: { message: "Upstream broke", code: 502 } };

  test.each([
    sse(error),
    `event: error\ndata: Upstream broke\n\n`,
    `${JSON.stringify(error)}\n`,
    sse({ choices: [{ ...error, finish_reason: "error" }] }),
  ])("error-in-200: %j never ends a turn", (failing) => {
    const failure = { message: expect.stringContaining("Upstream broke") };
    expect(read(failing)).toMatchObject({ stream: "", failure });
    const late = read(chunk({ content: "a" }), stop + failing);
    expect(late).toMatchObject({ stream: expect.not.stringContaining("message_delta"), failure });
  });

  test("a finish that means overflow is one", () => {
    expect(read(chunk({}, "model_context_window_exceeded")).failure.kind).toBe("overflow");
  });

  test("cut-stream: fails anywhere before the finish reason, and nowhere after", () => {
    const body = chunk({ content: "a" }) + callChunk(0, "a", "A", "{}") + stop;
    const stream = `${body}${sse({ usage: { prompt_tokens: 1 } })}data: [DONE]\n\n`;
    for (let at = 0; at <= stream.length; at++) {
      expect(read(stream.slice(0, at)).failure?.kind, `at ${at}`).toBe(
        at < body.trimEnd().length ? "server" : undefined,
      );
    }
    expect(read(chunk({ content: "a" })).failure.message).toMatch(/before the model had finished/);
  });

  test.each([
    ["<!doctype html><h1>Sign in</h1>", /web page. Check the provider's baseUrl/],
    ["Service ready", /not an event stream: Service ready/],
    ['{"status":"ok"}', /not a chat completion/],
    ["data: {oops}\n\n", /broken or cut JSON/],
  ])("%j is named for what it is", (body, message) => {
    expect(read(body).failure.message).toMatch(message);
  });

  const megabyte = "x".repeat(2 ** 20);
  test.each([
    ["line", "data: ", megabyte],
    ["JSON body", "{", megabyte],
    ["call", callChunk(0, "a", "A", '{"a":"'), callChunk(0, null, null, megabyte)],
    ["reasoning detail", "", chunk({ reasoning_details: [{ type: "reasoning.encrypted", data: megabyte }] })],
  ])("an endless %s fails at 16 MB", (_, start, piece) => {
    const reader = translate({}, chatModel({ maxOutput: 1_000_000 })).readReply();
    reader.push(Buffer.from(start));
    for (let sent = 0; sent < 17; sent++) reader.push(Buffer.from(piece));
    expect(reader.failure.message).toContain("16 MB");
  });
});

describe("usage", () => {
  const used = (usage, model = chatModel()) =>
    readAll(translate({}, model), [chunk({ content: "a" }), stop + sse({ choices: [], usage })]);

  test.each([{ prompt_tokens_details: { cached_tokens: 80 } }, { prompt_cache_hit_tokens: 80 }, { cached_tokens: 80 }])(
    "cached-twice: %j",
    (cached) => {
      expect(used({ prompt_tokens: 100, ...cached }).message.usage).toMatchObject({
        input_tokens: 20,
        cache_read_input_tokens: 80,
      });
    },
  );

  test("usage-zero: an estimate first, then the counts that follow the finish", () => {
    const { stream, message } = used({ prompt_tokens: 100, completion_tokens: 7 });
    expect(eventsOf(stream)[0].message.usage.input_tokens).toBe(77);
    expect(message.usage).toMatchObject({ input_tokens: 100, output_tokens: 7 });
    expect(translate({}, chatModel()).sent.stream_options).toEqual({ include_usage: true });
  });

  test.each([undefined, { prompt_tokens: 0, completion_tokens: 0 }])(
    "usage-zero: estimates stand in for %j",
    (usage) => {
      expect(used(usage).reader.tokens).toEqual({ input: 77, output: 1, cacheRead: 0, cacheWrite: 0 });
    },
  );

  test("reasoning is counted once", () => {
    const usage = { prompt_tokens: 10, completion_tokens: 30, completion_tokens_details: { reasoning_tokens: 20 } };
    expect(used({ ...usage, total_tokens: 40 }).reader.tokens.output).toBe(30);
    expect(used({ ...usage, total_tokens: 60 }).reader.tokens.output).toBe(50);
    expect(used(usage, chatModel({ quirks: { reasoningCountedApart: true } })).reader.tokens.output).toBe(50);
  });

  test("cache writes and the reported cost are kept, and no cost stays unknown", () => {
    const usage = { prompt_tokens: 100, prompt_tokens_details: { cache_write_tokens: 90 }, cost: 0.25 };
    const cost_details = { upstream_inference_cost: 2 };
    expect(used({ ...usage, cost_details }).reader).toMatchObject({
      costUsd: 0.25,
      tokens: { input: 10, cacheWrite: 90 },
    });
    expect(used({ ...usage, cost_details, is_byok: true }).reader.costUsd).toBe(2.25);
    expect(used({ prompt_tokens: 1 }).reader.costUsd).toBeUndefined();
  });
});
