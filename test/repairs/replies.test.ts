import { expect, test } from "vitest";
import {
  callChunk,
  chatModel,
  chunk,
  claudeModel,
  modelOf,
  readAll,
  sse,
  translate,
  user,
  vendorModel,
} from "../formats/harness.ts";
import { ARGS, ends, LS, replyReader, says, TOOLS } from "./samples.ts";

const read = replyReader();
const PWD = { name: "Bash", input: { command: "pwd" } };
const pieces = (...parts: string[]) =>
  parts.map((part, at) => callChunk(0, at ? undefined : "a", at ? undefined : "Bash", part));
const named = (...parts: string[]) => parts.map((part) => callChunk(0, "a", "Bash", part));
const growing = (json: string) => Array.from(json, (_, at) => json.slice(0, at + 1));
const bash = (...inputs: string[]) => inputs.map((input, at) => callChunk(at, `c${at}`, "Bash", input));
const command = (text: string) => [{ name: "Bash", input: { command: text } }];

test.each([
  ["equal arguments twice", pieces(ARGS, ARGS), [LS], "glued_arguments"],
  ["the same with the name again", named(ARGS, ARGS), [LS], "glued_arguments"],
  ["pieces and then the whole", pieces('{"command":', '"ls"}', '{ "command": "ls" }'), [LS], "glued_arguments"],
  ["an empty object first", named("{}", ARGS), [LS], "glued_arguments"],
  ["different arguments glued", pieces(`${ARGS}{"command":"pwd"}`), [LS, PWD], "glued_arguments"],
  ["braces in glued strings", pieces('{"command":"}{"}{"command":"}{"}'), command("}{"), "glued_arguments"],
  [
    "arguments again after another call",
    [...bash(ARGS, '{"command":"pwd"}'), callChunk(0, null, null, ARGS)],
    [LS, PWD],
    "glued_arguments",
  ],
  ["cumulative pieces", pieces('{"command', '{"command":"l', ARGS), [LS], "cumulative_arguments"],
  [
    "cumulative pieces past the size limit in sum",
    named(...growing(`{"command":"${"ab".repeat(3000)}"}`)),
    command("ab".repeat(3000)),
    "cumulative_arguments",
  ],
  ["the same call twice", bash(ARGS, '{"command": "ls"}'), [LS], "duplicate_call"],
  ["a repeat after another call", bash(ARGS, '{"command":"pwd"}', ARGS), [LS, PWD, LS], undefined],
  ["arguments encoded twice", pieces(JSON.stringify(ARGS)), [LS], "loose_arguments"],
  ["arguments in a wrapper", pieces(`{"arguments":${ARGS}}`), [LS], "loose_arguments"],
  ["another agent's name, and placeholders", pieces('{"cmd":"ls","timeout":"","quiet":null}'), [LS], "loose_arguments"],
  [
    "values in quotes",
    pieces('{"command":"ls","timeout":"5"}'),
    [{ name: "Bash", input: { command: "ls", timeout: 5 } }],
    "loose_arguments",
  ],
  ["a string that holds JSON", pieces(JSON.stringify({ command: ARGS })), command(ARGS), undefined],
  ["a raw line break and a last comma", pieces('{"command":"a\nb,}",}'), command("a\nb,}"), "broken_json"],
  ["a template's tag after the arguments", pieces(`${ARGS}\n</tool_call>`), [LS], "broken_json"],
  ["a channel in the name", [callChunk(0, "a", "Bash<|channel|>commentary", ARGS)], [LS], "tool_name"],
  ["a name in another case", [callChunk(0, "a", "functions.bash", ARGS)], [LS], "tool_name"],
  ["a name that is only alike", [callChunk(0, "a", "Bsh", ARGS)], [{ ...LS, name: "Bsh" }], undefined],
])("%s", (_name, chunks, calls, repair) => {
  expect(read([...chunks, ends("tool_calls")])).toMatchObject({
    calls,
    repairs: repair ? [repair] : [],
    stop: "tool_use",
  });
});

test("a name or an argument with two readings is left for the client to refuse", () => {
  const twins = replyReader({ tools: [...TOOLS, { ...TOOLS[0], name: "BASH" }] });
  expect(twins([callChunk(0, "a", "bash", ARGS), ends()]).calls[0].name).toBe("bash");
  const input = { path: "a", filePath: "b", content: "" };
  expect(read([callChunk(0, "a", "Write", JSON.stringify(input)), ends()]).calls[0].input).toEqual(input);
});

test.each([
  ["broken_json", [...pieces('{"command": "echo "hi""}'), ends("tool_calls")]],
  ["broken_json", [...pieces('{"command":"ls" "timeout":1}'), ends("tool_calls")]],
  ["broken_json", [...pieces('{"command":"rm -r build'), ends("tool_calls")]],
  ["broken_json", [...pieces('{"command":"rm -r build"}, "quiet":true}'), ends("tool_calls")]],
  ["broken_json", [...pieces('{"command":"rm -r /tmp"}', '{"command":"rm -r /tmp/build"}'), ends("tool_calls")]],
  ["broken_json", [...named('{"command":"make"}', '{"command":"make","quiet":true}'), ends("tool_calls")]],
  ["broken_json", [...pieces('{"command":"make"}', '{"quiet":true}'), ends("tool_calls")]],
  ["repetition", [callChunk(0, "a", "Status", ""), ends("repetition")]],
  ["dropped_call", [...says("That is fixed. Now let me run the tests:\n"), ends()]],
  ["blank_reply", [...says("<|im_", "end|>\n"), ends()]],
  ["nameless_call", [callChunk(0, "a", "", ARGS), ends("tool_calls")]],
  ["dropped_call", [...says("I'll run it now."), ends("tool_calls")]],
  ["blank_reply", [ends()]],
  ["blank_reply", [chunk({ reasoning_content: "Hm." }), ...says("\n\n"), ends()]],
  ["repetition", [...says("check the check the"), ends("repetition")]],
  [
    "repetition",
    [...says("check the"), sse({ choices: [{ finish_reason: "stop", stop_reason: "repetition_detected" }] })],
  ],
  ["repetition", [...says(...Array(100).fill("and then the ")), ends("length")]],
  ["unreadable_call", [sse({ error: { message: "Failed to call a function. Please adjust your prompt." } })]],
])("the mistake %s is not repaired (%#)", (mistake, chunks) => {
  expect(read(chunks)).toMatchObject({ mistake, calls: [] });
});

test("each format's own word for a mistake is understood", () => {
  const gemini = sse({ candidates: [{ finishReason: "MALFORMED_FUNCTION_CALL" }] });
  const response = { status: "incomplete", incomplete_details: { reason: "repetition" } };
  expect([
    replyReader({}, modelOf("gemini"))([gemini]).mistake,
    replyReader({}, modelOf("openai-responses"))([sse({ type: "response.incomplete", response })]).mistake,
    replyReader({}, vendorModel())([sse({ type: "message_delta", delta: { stop_reason: "repetition_truncation" } })])
      .mistake,
  ]).toEqual(["unreadable_call", "repetition", "repetition"]);
});

test("arguments that the cap cut are never completed, cumulative or not", () => {
  for (const chunks of [pieces('{"command":"rm -r build'), pieces('{"command', '{"command":"l')]) {
    expect(read([...chunks, ends("length")])).toMatchObject({ calls: [], stop: "max_tokens" });
  }
});

test("a stream that repeats itself is dropped early, and little of it reaches the client", () => {
  for (const [field, round] of [
    ["content", "and then the "],
    ["content", "\n"],
    ["reasoning", `Wait, ${Array.from({ length: 60 }, (_, n) => n)}. `],
  ]) {
    const reader = translate({ tools: TOOLS, stream: true }, chatModel()).readReply();
    let chars = 0;
    let sent = "";
    for (; !reader.abandoned && chars < 100_000; chars += round.length)
      sent += reader.push(Buffer.from(chunk({ [field]: round })));
    reader.end();
    expect(reader.failure?.mistake?.kind).toBe("repetition");
    expect(chars).toBeLessThan(20_000);
    if (field === "content") expect(sent.split("text_delta").length * round.length).toBeLessThan(1000);
  }
});

test("a stream that makes one call without end is dropped, and the call runs once", () => {
  const reply = read([...bash(...Array(2000).fill(ARGS)), ends("length")]);
  expect(reply).toMatchObject({ calls: [LS], stop: "tool_use", text: expect.stringContaining("kept repeating") });
});

test("forty equal rows are no loop", () => {
  const rows = Array(40).fill(`| ${"a long cell, ".repeat(20)} | 0 |\n`);
  for (const end of [[], ["That is all."]]) {
    expect(read([...says(...rows, ...end), ends()])).toMatchObject({
      text: [...rows, ...end].join(""),
      stop: "end_turn",
    });
  }
});

test("a stream with its last event needs no finish reason, but one that just stops is cut", () => {
  const DONE = "data: [DONE]\n\n";
  expect(read([...says("42"), DONE])).toMatchObject({ text: "42", stop: "end_turn", repairs: ["no_finish_reason"] });
  expect(read([...pieces(ARGS), DONE])).toMatchObject({ calls: [LS], stop: "tool_use" });
  expect(read(says("42")).mistake).toContain("ended before the model had finished");
});

test("reasoning before a lone closing tag is not the answer", () => {
  const reply = "A thought.\n</think>\n\n42";
  const split = { thinking: "A thought.\n", text: "42", repairs: ["think_tag"] };
  expect(read([...says(reply), ends()])).toMatchObject(split);
  expect(replyReader({}, chatModel(), { whole: true })([...says(...reply), ends()])).toMatchObject(split);

  const exchange = translate({ stream: true }, chatModel());
  const blocks = (text, startsInThought) =>
    readAll({ readReply: () => exchange.readReply({ startsInThought }) }, [...says(...text), ends()]).message.content;
  expect(blocks(reply, false)).toMatchObject([{ text: "A thought.\n" }, { text: "42" }]);
  expect(blocks(reply, true)).toMatchObject([{ thinking: "A thought.\n" }, { text: "42" }]);
  expect(blocks("Just 42", true).at(-1)).toMatchObject({ text: "Just 42" });
});

test("a closing tag that an answer quotes stays", () => {
  for (const text of [
    "Close it with </think> there.",
    "Use `</think>`.",
    "```\n</think>\n```",
    "So: <think>a</think> b",
    "It is:\n</think>",
  ]) {
    expect(read([...says(text), ends()])).toMatchObject({ text, thinking: "" });
  }
  const text = "Line one.\n</think>\nLine two.";
  expect(replyReader({ messages: [user(`Repeat: ${text}`)] })([...says(text), ends()]).text).toBe(text);
});

test("every choice of a reply is read", () => {
  const tool_calls = [{ id: "a", function: { name: "Bash", arguments: ARGS } }];
  const choices = [
    { message: { content: "On it." }, finish_reason: "stop" },
    { message: { tool_calls }, finish_reason: "tool_calls" },
  ];
  for (const body of [JSON.stringify({ choices }), sse({ choices })]) {
    expect(read([body])).toMatchObject({ text: "On it.", calls: [LS], stop: "tool_use" });
  }
});

test("the blocks inside message_start are passed on, once", () => {
  const block = { type: "tool_use", id: "a", ...LS };
  const start = sse({ type: "message_start", message: { content: [block], stop_reason: "tool_use" } });
  const again = [
    sse({ type: "content_block_start", index: 0, content_block: block }),
    sse({ type: "content_block_stop", index: 0 }),
  ];
  const delta = sse({ type: "message_delta", delta: { stop_reason: "tool_use" } });
  for (const middle of [[], [delta], [...again, delta]]) {
    expect(replyReader({}, claudeModel())([start, ...middle, sse({ type: "message_stop" })]).calls).toEqual([LS]);
  }
});

test("more cached tokens than prompt tokens are counted apart", () => {
  const usage = { prompt_tokens: 600, completion_tokens: 1, prompt_tokens_details: { cached_tokens: 17_000 } };
  const { reader } = readAll(translate({}, chatModel()), [chunk({ content: "Hi" }, "stop", { usage })]);
  expect(reader.tokens).toMatchObject({ input: 600, cacheRead: 17_000 });
});

test("a file tool's placeholders are left out, and another tool's empty values are kept", () => {
  const tool = (name: string, ...names: string[]) => ({
    name,
    input_schema: { properties: Object.fromEntries(names.map((each) => [each, {}])), required: names.slice(0, 1) },
  });
  const tools = [
    tool("Read", "file_path", "pages", "limit"),
    tool("Glob", "pattern", "path"),
    tool("Print", "id", "pages"),
  ];
  const meant = (name: string, input: object) =>
    replyReader({ tools })([callChunk(0, "a", name, JSON.stringify(input)), ends()]).calls[0].input;
  for (const pages of ["", " ", "None", "null"]) {
    expect(meant("Read", { file_path: "a", pages, limit: 0 })).toEqual({ file_path: "a" });
  }
  expect(meant("Glob", { pattern: "", path: "undefined" })).toEqual({ pattern: "" });
  for (const [name, input] of [
    ["Read", { file_path: "null", pages: "1-2", limit: 10 }],
    ["Print", { id: 1, pages: "" }],
  ] as const) {
    expect(meant(name, input)).toEqual(input);
  }
});

test.each([
  ["Sure!", false],
  ["Okay, I will summarize the conversation.", false],
  ["Here is the summary:", false],
  ["<analysis>Hm.</analysis>\nWhat should I do next?", false],
  ["I'm sorry, I can't help with that.", false],
  ["好的。", false],
  ["Claro.", false],
  ["👍", false],
  ["Sure! Here it is: the user wants a.go fixed.", true],
  ["The user said hello.", true],
  ["用户想修复测试。", true],
  ["<summary>Hello!</summary>", true],
])("whether %j may replace the history: %s", (text, may) => {
  const { mistake } = replyReader({}, chatModel(), { summary: true })([...says(text), ends()]);
  expect(mistake).toBe(may ? undefined : "bad_summary");
});
