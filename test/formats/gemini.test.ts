import { describe, expect, onTestFinished, test } from "vitest";
import { startScriptedProvider } from "../../src/testing/index.ts";
import {
  assistant,
  call,
  image,
  marker,
  modelOf,
  post,
  readAll,
  result,
  sse,
  text,
  tool,
  translate,
  user,
} from "./harness.ts";

const modelWith = (fields?) => modelOf("gemini", fields);
const model = modelWith();
const tools = [tool()];

const chunk = (parts, finishReason?, more = {}) => sse({ candidates: [{ content: { parts }, finishReason }], ...more });
const callPart = (args, more = {}) => ({ functionCall: { name: "Read", args }, ...more });
const read = (events, request = {}) => readAll(translate({ tools, ...request }, model), events);

/** Sends the request to a strict provider, which must accept it. */
async function send(request, fields = {}) {
  const provider = await startScriptedProvider({ script: [{ text: "Hi" }] });
  onTestFinished(() => provider.close());
  return post(translate(request, modelWith({ ...fields, provider: { baseUrl: provider.baseUrl("gemini") } })));
}

/** The parts that a reply becomes in the next request. */
function replayed(events, target = model) {
  const { content } = read(events).message;
  return translate({ tools, messages: [user("Go"), assistant(...content)] }, target).sent.contents[1].parts;
}

describe("requests", () => {
  test.each([
    ["models/gemini-x", "/models/gemini-x:streamGenerateContent?alt=sse"],
    ["../a?b", "/models/..%2Fa%3Fb:streamGenerateContent?alt=sse"],
  ])("the model %s is one segment of the path", (id, path) => {
    expect(translate({}, modelWith({ id })).url).toBe(model.provider.baseUrl + path);
  });

  test("billing-line, foreign-fields, user-id, max-tokens-range, stop-sequences: only its own fields are sent", async () => {
    const system = [text("x-anthropic-billing-header: cch=1;"), text("Top", marker)];
    const settings = { max_tokens: 64_000, stop_sequences: ["</a>"], temperature: 0, top_k: 4 };
    expect((await send({ system, metadata: { user_id: "u" }, novel: true, ...settings })).sent).toEqual({
      systemInstruction: { parts: [{ text: "Top" }] },
      contents: [{ role: "user", parts: [{ text: "Hello" }] }],
      generationConfig: { maxOutputTokens: 32_000, stopSequences: ["</a>"], temperature: 0, topK: 4 },
    });
  });

  test("mid-system, result-order, result-image: the results stand alone, and the rest follows them", async () => {
    const answer = user("Also", result("b", "No such file", { is_error: true }), result("a", [image]));
    const messages = [user("Go"), assistant(call("a"), call("b", "Grep")), answer, { role: "system", content: "Note" }];
    const { sent } = await send({ tools, messages });
    expect(sent.systemInstruction).toBeUndefined();
    expect(sent.contents[2].parts).toEqual([
      { functionResponse: { id: "a", name: "Read", response: { output: expect.stringContaining("follows") } } },
      { functionResponse: { id: "b", name: "Grep", response: { error: "No such file" } } },
    ]);
    expect(sent.contents[3].parts.slice(1)).toEqual([
      { inlineData: { mimeType: "image/png", data: image.source.data } },
      { text: "Also" },
      { text: "Note" },
    ]);
  });

  test("PDFs and links keep their types, and a notice stands for a GIF", async () => {
    const { sent, lost } = await send({
      messages: [
        user(
          { type: "document", source: { type: "base64", media_type: "application/pdf", data: "JVBERi0=" } },
          { type: "image", source: { type: "url", url: "https://example.com/a.WEBP?v=1" } },
          { ...image, source: { ...image.source, media_type: "image/gif" } },
        ),
      ],
    });
    expect(sent.contents[0].parts).toEqual([
      { inlineData: { mimeType: "application/pdf", data: "JVBERi0=" } },
      { fileData: { mimeType: "image/webp", fileUri: "https://example.com/a.WEBP?v=1" } },
      { text: expect.stringContaining("left out") },
    ]);
    expect(lost).toEqual(["GIF image"]);
  });

  test("schema-gemini: tools and structured output keep all of JSON Schema", async () => {
    const properties = {
      a: { const: 1 },
      b: { type: ["number", "null"], exclusiveMinimum: 0 },
      c: { propertyNames: {} },
    };
    const schema = { type: "object", properties };
    const withTools = await send({ tools: [tool("Read", properties)] });
    expect(withTools.sent.tools).toEqual([{ functionDeclarations: [{ name: "Read", parametersJsonSchema: schema }] }]);
    const { sent } = await send({ output_config: { format: { type: "json_schema", schema } } });
    expect(sent.generationConfig).toMatchObject({ responseMimeType: "application/json", responseJsonSchema: schema });
  });

  test("forced-tool: names the one function, and records what has no setting", async () => {
    const tool_choice = { type: "tool", name: "Read", disable_parallel_tool_use: true };
    const { sent, lost } = await send({ tools: [tool("Read", {}, { strict: true })], tool_choice });
    expect(sent.toolConfig.functionCallingConfig).toEqual({ mode: "ANY", allowedFunctionNames: ["Read"] });
    expect(lost).toEqual(["strict", "disable_parallel_tool_use"]);
  });

  test.each([
    ["adaptive", { thinkingLevels: true }, { includeThoughts: true, thinkingLevel: "HIGH" }],
    ["disabled", { thinkingLevels: true }, { includeThoughts: false, thinkingLevel: "LOW" }],
    [
      "disabled",
      { thinkingLevels: true, effortLevels: ["none"] },
      { includeThoughts: false, thinkingLevel: "MINIMAL" },
    ],
    ["adaptive", { effortLevels: ["max"] }, { includeThoughts: true, thinkingBudget: 24_576 }],
    ["disabled", {}, { includeThoughts: false, thinkingBudget: 2048 }],
    ["disabled", { effortLevels: ["none"] }, { includeThoughts: false, thinkingBudget: 0 }],
  ])("effort-conflict: %s thinking with %j", async (type, quirks, config) => {
    const { sent } = await send({ thinking: { type }, output_config: { effort: "max" } }, { quirks });
    expect(sent.generationConfig.thinkingConfig).toEqual(config);
  });
});

describe("thought signatures", () => {
  const parallel = [
    chunk([{ text: "Hmm", thought: true }, { text: "Looking" }]),
    chunk([{ functionCall: { id: "own1", name: "Read", args: { n: 1 } }, thoughtSignature: "c2ln+/==" }]),
    chunk([callPart({ n: 2 }), { text: "" }], "STOP"),
  ];

  test("replay-gemini: returns on the call that it came on, with the call's own id", () => {
    expect(replayed(parallel)).toEqual([
      { text: "Looking" },
      { functionCall: { id: "own1", name: "Read", args: { n: 1 } }, thoughtSignature: "c2ln+/==" },
      { functionCall: { id: expect.any(String), name: "Read", args: { n: 2 } } },
    ]);
  });

  test.each([
    ["text", [{ text: "Hi", thoughtSignature: "s" }]],
    ["an empty last part", [{ text: "Hi" }, { text: "", thoughtSignature: "s" }]],
    ["a thought", [{ text: "Hmm", thought: true, thoughtSignature: "s" }, { text: "Hi" }]],
  ])("replay-gemini: returns on %s", (_, parts) => {
    expect(replayed([...parts.map((part) => chunk([part])), chunk([], "STOP")])).toEqual(parts);
  });

  test("one that comes in the middle of the text does not split it", () => {
    const parts = [{ text: "a" }, { text: "b", thoughtSignature: "s" }, { text: "c" }];
    expect(replayed([chunk(parts, "STOP")])).toEqual([{ text: "abc" }, { text: "", thoughtSignature: "s" }]);
  });

  test("a caller that wants neither thinking nor tools gets only the text", () => {
    const { message } = read([chunk([{ text: "Hi", thoughtSignature: "s" }], "STOP")], {
      tools: [],
      thinking: { type: "disabled" },
    });
    expect(message.content).toEqual([text("Hi")]);
  });

  test("foreign-signature: another model gets the stand-in, on the first call only", () => {
    const signatures = replayed(parallel, modelWith({ id: "other" })).map((part) => part.thoughtSignature);
    expect(signatures).toEqual([undefined, "skip_thought_signature_validator", undefined]);
  });
});

describe("streams", () => {
  test("mixed-delta, call-index, stop-reason: thinking, text and calls without ids each get a block", () => {
    const parts = [
      { text: "Hmm", thought: true },
      { text: "" },
      { text: "So" },
      callPart({ n: 1 }),
      callPart(undefined),
    ];
    const { content, stop_reason } = read([chunk(parts, "STOP")]).message;
    expect(content).toMatchObject([{ thinking: "Hmm" }, text("So"), { input: { n: 1 } }, { input: {} }]);
    expect([content[2].id === content[3].id, stop_reason]).toEqual([false, "tool_use"]);
  });

  test.each([
    ["max_tokens", chunk([{ text: "a" }], "MAX_TOKENS")],
    ["refusal", chunk(undefined, "SAFETY")],
    ["refusal", chunk([{ text: "a" }], "RECITATION")],
    ["refusal", sse({ promptFeedback: { blockReason: "PROHIBITED_CONTENT" } })],
    ["end_turn", JSON.stringify([{ candidates: [{ content: { parts: [{ text: "a" }] }, finishReason: "STOP" }] }])],
  ])("stop-reason: %s (%#)", (reason, event) => {
    expect(read([event]).message.stop_reason).toBe(reason);
  });

  test.each(["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "OTHER"])(
    "malformed-call: %s can be retried",
    (reason) => {
      const failure = {
        kind: reason.endsWith("_CALL") ? "mistake" : "server",
        message: expect.stringContaining(reason),
      };
      expect(read([chunk(undefined, reason)])).toMatchObject({ stream: "", failure });
    },
  );

  const opening = chunk([{ functionCall: { name: "Read", willContinue: true } }]);
  const pieces = (...partialArgs) => chunk([{ functionCall: { partialArgs, willContinue: true } }]);
  const closing = chunk([{ functionCall: {} }], "STOP");

  test("arguments that come as values at paths are put together", () => {
    const { message } = read([
      opening,
      pieces({ jsonPath: "$.a.b[0]['c.d']", stringValue: "x", willContinue: true }),
      pieces({ jsonPath: "$.a.b[0]['c.d']", stringValue: "y" }, { jsonPath: "$.a.b[1]", numberValue: 0 }),
      pieces({ jsonPath: "$.n", nullValue: "NULL_VALUE" }, { jsonPath: "$.__proto__.f", boolValue: false }),
      closing,
    ]);
    expect(JSON.stringify(message.content[0].input)).toBe(
      '{"a":{"b":[{"c.d":"xy"},0]},"n":null,"__proto__":{"f":false}}',
    );
  });

  test.each(["$.a[999999999]", "$", "a.b", "$.a[x]"])("the path %s fails the reply", (jsonPath) => {
    expect(read([opening, pieces({ jsonPath, numberValue: 1 }), closing]).failure.message).toContain("unusable path");
  });

  test("cut-arguments: an unfinished call never runs", () => {
    const started = [opening, pieces({ jsonPath: "$.a", stringValue: "x" })];
    expect(read([...started, chunk([], "MAX_TOKENS")]).message).toMatchObject({
      content: [],
      stop_reason: "max_tokens",
    });
    expect(read([...started, chunk([], "STOP")])).toMatchObject({ stream: "", failure: { kind: "server" } });
  });

  test("error-in-200, cut-stream: neither ends the turn", () => {
    const started = chunk([{ text: "a" }]);
    const error = sse({ error: { code: 503, status: "UNAVAILABLE", message: "Try later" } });
    expect([read([started, error]).failure.kind, read([started]).failure.kind]).toEqual(["overloaded", "server"]);
  });

  test("cached-twice, usage-zero: cached tokens leave the input, thoughts count, and empty usage changes nothing", () => {
    const usageMetadata = {
      promptTokenCount: 100,
      cachedContentTokenCount: 80,
      candidatesTokenCount: 5,
      thoughtsTokenCount: 7,
    };
    const { reader } = read([
      chunk([{ text: "a" }], undefined, { usageMetadata }),
      chunk([], "STOP", { usageMetadata: {} }),
    ]);
    expect(reader.tokens).toEqual({ input: 20, output: 12, cacheRead: 80, cacheWrite: 0 });
  });
});
