import { expect, test } from "vitest";
import { payloads, start } from "./wire.ts";

const user = (...parts: object[]) => ({ role: "user", parts });
const model = (...parts: object[]) => ({ role: "model", parts });
const hi = user({ text: "Hi" });
const call = { functionCall: { name: "read", args: {} } };
const skipped = { ...call, thoughtSignature: "skip_thought_signature_validator" };
const response = (output = "ok") => ({ functionResponse: { name: "read", response: { output } } });
const declare = (declaration: object) => ({ tools: [{ functionDeclarations: [{ name: "read", ...declaration }] }] });
const schema = { type: "object", properties: { count: { type: "number", exclusiveMinimum: 0 } } };

test("signs the first of parallel calls, counts thoughts apart, and takes its parts back", async () => {
  const toolCalls = [1, 2].map((page) => ({ name: "read", input: { page } }));
  const { provider, send, verdict } = await start("gemini", {
    script: () => ({ thinking: "12345678", toolCalls, usage: { input: 20, output: 10, cacheRead: 80 } }),
  });
  const chunks = await payloads(await send({}, { stream: true }));
  const calls = chunks.flatMap((chunk) => chunk.candidates[0].content.parts).filter((part) => part.functionCall);

  expect(calls.map((part) => "thoughtSignature" in part)).toEqual([true, false]);
  expect(chunks.at(-1)).toMatchObject({
    candidates: [{ finishReason: "STOP" }],
    usageMetadata: {
      promptTokenCount: 100,
      cachedContentTokenCount: 80,
      candidatesTokenCount: 8,
      thoughtsTokenCount: 2,
    },
  });
  expect(await verdict({ contents: [hi, model(...calls), user(response("one"), response("two"))] })).toBe("accepted");
  const { messages, toolResults } = provider.requests[1];
  expect(messages[1].toolCalls).toMatchObject(toolCalls);
  expect(toolResults).toEqual([
    { id: messages[1].toolCalls[0].id, name: "read", text: "one" },
    { id: messages[1].toolCalls[1].id, name: "read", text: "two" },
  ]);
});

test.for<[string, object]>([
  ["the skip value", { contents: [hi, model(skipped), user(response())] }],
  ["an unsigned call of an earlier turn", { contents: [hi, model(call), user(response()), model({ text: "a" }), hi] }],
  ["full JSON Schema in its own field", declare({ parametersJsonSchema: schema })],
])("takes %s", async ([, fields]) => {
  const { verdict } = await start("gemini");
  expect(await verdict(fields)).toBe("accepted");
});

test.for<[string, object]>([
  ["model", { model: "m" }],
  ["contents.0.role", { contents: [{ role: "assistant", parts: [{ text: "a" }] }] }],
  ["parts must not be empty", { contents: [user()] }],
  ["must have a text parameter", { contents: [user({ text: "" })] }],
  ["one initialized field", { contents: [user({ thought: true })] }],
  ["missing a thought_signature", { contents: [hi, model(call), user(response())] }],
  ["Corrupted thought signature", { contents: [hi, model({ ...call, thoughtSignature: "AAAA" }), user(response())] }],
  ["match the function call parts", { contents: [hi, model(skipped, call), user(response())] }],
  ["immediately after a function call turn", { contents: [user(response())] }],
  ["immediately after a user turn", { contents: [model(skipped), user(response())] }],
  ["exclusiveMinimum", declare({ parameters: schema })],
  ["Invalid function name", declare({ name: "1st" })],
  ["only one of thinking", { generationConfig: { thinkingConfig: { thinkingLevel: "low", thinkingBudget: 128 } } }],
])("refuses: %s", async ([reason, fields]) => {
  const { verdict } = await start("gemini");
  expect(await verdict(fields)).toMatch(new RegExp(`^400 .*${reason}`));
});
