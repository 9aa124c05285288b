import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  assistant,
  call,
  callChunk,
  chatModel,
  chunk,
  result,
  sse,
  translate,
  user,
  vendorModel,
} from "../formats/harness.ts";
import { ARGS, ends, LS, replyReader, says, TOOLS, WRITERS } from "./samples.ts";

const read = replyReader();
const TYPED = { name: "Bash", input: { command: 'echo "世" > a', timeout: 30, quiet: true } };
const WRITE = { name: "Write", input: { file_path: "a.json", content: '  {"a": [1]}\n\n<b>`x`</b>\n' } };
const untouched = (text: string) => ({ text, calls: [], stop: "end_turn", mistake: undefined, repairs: [] });

describe.each(Object.entries(WRITERS))("a call in the markup of %s", (_family, write) => {
  const markup = write(TYPED.name, TYPED.input);
  const ls = write(LS.name, LS.input);

  test("becomes a real one, wherever its text or its bytes are split", () => {
    const reply = `On it.\n${markup}`;
    const expected = { text: "On it.\n", calls: [TYPED], stop: "tool_use", repairs: ["text_call"] };
    const splits = Array.from(reply, (_, at) => [...says(reply.slice(0, at), reply.slice(at)), ends()]);
    const bytes = [...Buffer.from(says(reply) + ends())].map((byte) => Buffer.of(byte));
    for (const chunks of [...splits, [...says(...reply), ends()], bytes]) expect(read(chunks)).toMatchObject(expected);
  });

  test("keeps its place among others, and its text to the byte", () => {
    const reply = [write(WRITE.name, WRITE.input), write("Status", {}), ls].join("\n");
    expect(read([...says(reply), ends()]).calls).toEqual([WRITE, { name: "Status", input: {} }, LS]);
  });

  test("is taken from reasoning only when the reply holds nothing else", () => {
    const thinks = chunk({ reasoning_content: `I will list them.\n${ls}` });
    expect(read([thinks, ends()]).calls).toEqual([LS]);
    expect(read([thinks, ...says("No need."), ends()])).toMatchObject(untouched("No need."));
  });

  test("is never completed, wherever it is cut", () => {
    for (let length = 1; length < markup.length; length++) {
      for (const reason of ["stop", "length"]) {
        const { calls } = read([...says(markup.slice(0, length)), ends(reason)]);
        if (calls.length > 0) expect([reason, calls]).toEqual(["stop", [TYPED]]);
      }
    }
    const half = says(markup.slice(0, markup.indexOf("echo") + 2));
    expect(read([...half, ends()]).mistake).toBe("unreadable_call");
    expect(read([...half, ends("length")])).toMatchObject({ text: "", stop: "max_tokens" });
  });

  test("stays text where it is an example", () => {
    const inline = ls.includes("`") || ls.includes("\n\n") ? [] : [`Write \`${ls}\``];
    const quoted = [
      `Like so:\n\`\`\`\`xml\n${ls}\n\`\`\`\`\n`,
      `~~~\n${ls}`,
      ls.replace(/^/gm, "    "),
      ls.replace(/^/gm, "> "),
    ];
    for (const text of [...quoted, ...inline, `${ls}\nThat is how it looks.`]) {
      expect(read([...says(...text), ends()])).toMatchObject(untouched(text));
      expect(read([...says(text), ends()])).toMatchObject(untouched(text));
    }
  });

  test("stays text where a file or the user said it first", () => {
    const numbered = ls.replace(/^/gm, (_, at) => `notes.md:${at}:\t`);
    const afterRead = (text) => [user("Read it"), assistant(call("a")), user(result("a", text))];
    for (const messages of [[user(`Explain ${ls}`)], afterRead(numbered), afterRead(JSON.stringify({ ls }))]) {
      const readAfter = replyReader({ messages });
      expect(readAfter([...says(`It says:\n${ls}`), ends()])).toMatchObject(untouched(`It says:\n${ls}`));
      expect(readAfter([...says(markup), ends()]).calls).toEqual([TYPED]);
    }
  });

  test("does not run beside a real call, or for a tool that is not offered", () => {
    const real = callChunk(0, "a", "Status", "{}");
    for (const chunks of [
      [...says(ls), real],
      [real, ...says(ls)],
    ]) {
      expect(read([...chunks, ends("tool_calls")])).toMatchObject({ text: ls, calls: [{ name: "Status" }] });
    }
    expect(read([...says(`${ls}\n${write("Shell", LS.input)}`), ends()]).mistake).toBe("unreadable_call");
    for (const fields of [{ tools: undefined }, { tool_choice: { type: "none" } }]) {
      expect(replyReader(fields)([...says(ls), ends()])).toMatchObject(untouched(ls));
    }
  });
});

const HERMES = WRITERS.hermes(LS.name, LS.input);

test.each([
  ["claude-sonnet-5", false],
  ["us.anthropic.claude-opus-5-5", false],
  ["openai/gpt-6", false],
  ["o3", false],
  ["google/gemini-4-neon", false],
  ["openai/gpt-oss-120b", true],
  ["gemma-4-27b", true],
  ["Qwen3-Coder-GPTQ-Int4", true],
])("whether a call is taken from the text of %s: %s", (id, isTaken) => {
  const { calls } = replyReader({}, chatModel({ id }))([...says(HERMES), ends()]);
  expect(calls).toEqual(isTaken ? [LS] : []);
});

test("a stray backtick on an earlier line hides no call, and one that closes makes it an example", () => {
  expect(read([...says(`I will run \`ls now.\n${HERMES}`), ends()]).calls).toEqual([LS]);
  const example = `Like \`\n${HERMES}\``;
  expect(read([...says(example), ends()])).toMatchObject(untouched(example));
});

test("harmony's other channels become reasoning and the answer", () => {
  const thought = "<|channel|>analysis<|message|>A thought.<|end|><|start|>assistant";
  expect(read([...says(...(thought + WRITERS.harmony(LS.name, LS.input))), ends()])).toMatchObject({
    thinking: "A thought.",
    text: "",
    calls: [LS],
  });
  expect(read([...says(`${thought}<|channel|>final<|message|>42<|return|>`), ends()])).toMatchObject({
    thinking: "A thought.",
    text: "42",
    stop: "end_turn",
  });
});

test.each([
  '<tool_call>\n{"name": "Bash", "arguments": {"command": "echo "hi""}}\n</tool_call>',
  '<tool_call>\n{"name": "Bash", "command": "ls"}\n</tool_call>',
  "<tool_call>\n<function=Bash>\n<parameter=command>\nls\n<parameter=timeout>\n1\n</parameter>\n</function>\n</tool_call>",
  "<tool_call>\n<function=Bash\n<parameter=command>ls</parameter>\n</function>\n</tool_call>",
  '<invoke name="Bash"><parameter name="command">ls</parameter><parameter name="command">rm</parameter></invoke>',
  "I will run it.\n<tool_call>\n</tool_call>",
  `First:\n${HERMES}\nThen:\n${WRITERS.hermes("Status", {})}`,
  `{"name": "Bash", "parameters": ${ARGS}}`,
  '[Bash(command="ls")]',
  `${HERMES}\nI'll wait for the result.`,
  `Let me list them.\n${HERMES}\nThere are three files.`,
  `\`\`\`json\n{"name": "Bash", "arguments": ${ARGS}}\n\`\`\``,
  `I will list them.\n\n{\n  "name": "Bash",\n  "arguments": ${ARGS}\n}`,
  `Let me look:\n\`\`\`json\n{"name": "Bash", "arguments": ${ARGS}}\n\`\`\``,
])("what is plainly a call but has no one reading goes back to the model: %s", (text) => {
  expect(read([...says(text), ends()])).toMatchObject({ mistake: "unreadable_call", calls: [] });
});

test("a call with a long run of marks is read in one pass", () => {
  const input = { command: `${"\\".repeat(500_000)}x` };
  expect(read([...says(WRITERS.qwen("Bash", input)), ends()]).calls).toEqual([{ name: "Bash", input }]);
  const keyless = `<|tool_call>call:Bash{${"a-".repeat(250_000)}}<tool_call|>`;
  expect(read([...says(keyless), ends()]).mistake).toBe("unreadable_call");
});

test("a reply of more calls than any may hold makes none", () => {
  const markup = Array.from({ length: 1025 }, (_, at) => WRITERS.hermes("Bash", { command: `echo ${at}` }));
  expect(read([...says(markup.join("\n")), ends()])).toMatchObject({ mistake: "unreadable_call", calls: [] });
});

test.each([
  'In Ant you write <invoke name="build"> to call it.',
  "Use <function=NAME>, then its parameters.",
  `Let me show you a call:\n${HERMES}\nThat is how it looks.`,
  `For example:\n\`\`\`json\n{"name": "Bash", "arguments": ${ARGS}}\n\`\`\``,
  '```json\n{"name": "greet", "arguments": {}}\n```',
  "I'll need the log. Paste it here:",
  "Let me know which you want:",
])("an answer that only speaks of calls stays whole: %s", (text) => {
  for (const pieces of [[text], [...text]]) expect(read([...says(...pieces), ends()])).toMatchObject(untouched(text));
});

test("a call in the Anthropic format's text leaves no empty block", () => {
  const events = [
    { type: "message_start", message: {} },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: HERMES } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "end_turn" } },
  ];
  const reader = translate({ tools: TOOLS }, vendorModel()).readReply();
  const stream = events.map((event) => reader.push(Buffer.from(sse(event)))).join("") + reader.end();
  expect(stream.match(/"content_block":\{"type":"\w+"/g)).toEqual(['"content_block":{"type":"tool_use"']);
});

test.each([
  "Sure, a < b and [c]. ",
  "The <tool_call> tag is how ",
  "Use `<function=Bash>` to ",
  "Use <function=Bash> to call ",
  "Done.\n",
])("ordinary text goes out with the read that brought it: %s", (text) => {
  const reader = translate({ tools: TOOLS, stream: true }, chatModel()).readReply();
  expect(reader.push(Buffer.from(says(text)[0]))).toContain(JSON.stringify(text));
});

test("a sound reply passes unchanged", () => {
  const marks = [
    "<",
    "[",
    "]",
    "`",
    "```\n",
    "\n",
    " ",
    "<tool",
    "<tool_call> is ",
    "<b>",
    "</think",
    "{",
    "<|",
    "]<]",
  ];
  const piece = fc.oneof(fc.constantFrom(...marks), fc.string({ unit: "grapheme", maxLength: 8 }));
  const input = fc.record(
    { command: fc.oneof(fc.string(), fc.json(), fc.constant(HERMES)), timeout: fc.nat() },
    { requiredKeys: ["command"] },
  );
  const inputs = fc.uniqueArray(input, { maxLength: 3, selector: ({ command }) => command });
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 30 }), inputs, (pieces, given) => {
      const sent = given.flatMap((one, index) =>
        [...JSON.stringify(one)].map((char) => callChunk(index, `c${index}`, "Bash", char)),
      );
      expect(read([...says("Well ", ...pieces), ...sent, ends()])).toEqual({
        text: `Well ${pieces.join("")}`,
        thinking: "",
        calls: given.map((one) => ({ name: "Bash", input: { ...one } })),
        stop: given.length > 0 ? "tool_use" : "end_turn",
        mistake: undefined,
        repairs: [],
      });
    }),
    { numRuns: 500 },
  );
});
