import fc from "fast-check";
import { image } from "../harness.ts";

const LONG_NAME = `mcp__${"a-long-server-name.".repeat(4)}__search`;

export const TOOLS = [
  {
    name: "Read",
    description: "Reads a file",
    input_schema: { type: "object", properties: { path: { type: "string", maxLength: 524_288 } }, required: ["path"] },
  },
  {
    name: LONG_NAME,
    input_schema: {
      $schema: "https://json-schema.org/draft/2020-12/schema",
      type: "object",
      properties: {
        query: { type: "string", pattern: "^\\p{L}+$" },
        tags: { type: "array" },
        mode: { $ref: "#/$defs/mode", description: "How" },
      },
      $defs: { mode: { type: "string", anyOf: [{ const: "fast" }, { const: "deep" }] } },
    },
  },
];

export const words = fc.constantFrom("Hello", "世界 🚂", 'a "quoted"\nline', "data: [DONE]", "back\\slash <b>");
const input = fc.dictionary(fc.constantFrom("path", "query"), words, { noNullPrototype: true });

/** What a model might say. It always holds text or a call. */
export const answer = fc
  .record({
    thinking: fc.option(words, { nil: undefined, freq: 3 }),
    text: fc.option(words, { nil: undefined, freq: 3 }),
    toolCalls: fc.uniqueArray(fc.record({ name: fc.constant("Read"), input }), {
      maxLength: 3,
      selector: (call) => JSON.stringify(call),
    }),
    deltaSize: fc.constantFrom(3, 100),
  })
  .filter(({ text, toolCalls }) => text !== undefined || toolCalls.length > 0);

const callId = fc.constantFrom("toolu_01", "toolu_02", "functions.Read:0", "", "a b/é", "x".repeat(90), "abcDEF123");
const text = fc.record(
  {
    type: fc.constant("text"),
    text: fc.oneof(words, fc.constantFrom("", " \n", "trailing ")),
  },
  { noNullPrototype: true },
);
const media = fc.constantFrom(
  image,
  { type: "image", source: { type: "url", url: "https://example.com/a.png" } },
  { type: "document", source: { type: "base64", media_type: "application/pdf", data: btoa("%PDF-1.4") } },
  { type: "document", source: { type: "text", media_type: "text/plain", data: "Notes" } },
);
export const resultContent = fc.oneof(words, fc.array(fc.oneof(text, media), { maxLength: 2 }));
const result = fc.record(
  { type: fc.constant("tool_result"), tool_use_id: callId, content: resultContent, is_error: fc.boolean() },
  { requiredKeys: ["type", "tool_use_id"] },
);
const call = fc.record({
  type: fc.constant("tool_use"),
  id: callId,
  name: fc.constantFrom("Read", LONG_NAME, "Removed"),
  input,
});
// An untagged signature would be Claude's own, and only Anthropic can tell whether it is good.
const foreignThinking = fc.constantFrom(
  { type: "thinking", thinking: "Hmm", signature: "" },
  { type: "thinking", thinking: "Hmm", signature: "rh.00000000.other" },
  { type: "redacted_thinking", data: "rh.00000000.other" },
);

function message(role: string, block: fc.Arbitrary<object>) {
  const content = fc.oneof({ arbitrary: fc.array(block, { maxLength: 4 }), weight: 4 }, words, fc.constant(""));
  return fc.record({ role: fc.constant(role), content });
}

/** Histories as interruptions, edits and compaction leave them: any roles in any order, and calls that pair by chance. */
export const raggedHistory = fc.array(
  fc.oneof(
    { arbitrary: message("user", fc.oneof(text, media, result, result)), weight: 3 },
    { arbitrary: message("assistant", fc.oneof(text, call, call, foreignThinking)), weight: 3 },
    message("system", text),
  ),
  { minLength: 1, maxLength: 7 },
);

export const settings = fc.record(
  {
    system: fc.constantFrom("Be brief.", [{ type: "text", text: "Be brief.", cache_control: { type: "ephemeral" } }]),
    tools: fc.constant(TOOLS),
    max_tokens: fc.constantFrom(1, 4096, 128_000),
    thinking: fc.constantFrom({ type: "disabled" }, { type: "adaptive" }, { type: "enabled", budget_tokens: 2000 }),
    tool_choice: fc.constantFrom({ type: "auto" }, { type: "any" }, { type: "tool", name: LONG_NAME }),
    stop_sequences: fc.constant(["</a>", "</b>", "</c>", "</d>", "</e>", "</f>"]),
    metadata: fc.constant({ user_id: JSON.stringify({ device: "d".repeat(140) }) }),
  },
  { requiredKeys: ["tools"] },
);
