import { expect, test } from "vitest";
import { payloads, start } from "./wire.ts";

const hi = { role: "user", content: "Hi" };
const call = { type: "function_call", call_id: "call_1", name: "read", arguments: "{}" };
const output = (id = "call_1") => ({ type: "function_call_output", call_id: id, output: "ok" });
const include = ["reasoning.encrypted_content"];
const script = () => ({
  thinking: "Let me look",
  text: "Reading",
  toolCalls: [{ name: "read", input: { path: "a" } }],
});

test("its deltas add up to its items, which it takes back", async () => {
  const { provider, send, verdict } = await start("openai-responses", { script });
  const events = await payloads(await send({ include }, { stream: true }));
  const joined = (type: string) =>
    events.flatMap((event) => (event.type === `response.${type}.delta` ? event.delta : [])).join("");
  const items = events.at(-1).response.output;

  expect(events.map((event) => event.sequence_number)).toEqual([...events.keys()]);
  expect(["reasoning_summary_text", "output_text", "function_call_arguments"].map(joined)).toEqual([
    "Let me look",
    "Reading",
    '{"path":"a"}',
  ]);
  expect(await verdict({ instructions: "Be brief", input: [hi, ...items, output(items[2].call_id)] })).toBe("accepted");
  expect(provider.requests[1]).toMatchObject({
    system: "Be brief",
    step: 1,
    messages: [{ text: "Hi" }, script(), { toolResults: [{ name: "read", text: "ok" }] }],
  });
});

test("reasoning needs its own encrypted content and its following item", async () => {
  const [issuer, stranger] = await Promise.all([start("openai-responses", { script }), start("openai-responses")]);
  const [reasoning, message] = (await (await issuer.send({ include })).json()).output;
  const [unasked] = (await (await issuer.send()).json()).output;

  expect(await issuer.verdict({ input: [hi, unasked, message, hi] })).toContain("Items are not persisted");
  expect(await issuer.verdict({ input: [hi, reasoning, hi] })).toContain("without its required following item");
  expect(await issuer.verdict({ input: [hi, { ...reasoning, id: "rs_1" }, message] })).toContain("not be verified");
  expect(await stranger.verdict({ input: [hi, reasoning, message, hi] })).toContain("not be verified");
});

test.for<[string, object]>([
  ["max_tokens", { max_tokens: 100 }],
  ["max_output_tokens: Too small", { max_output_tokens: 15 }],
  ["tools.0.name", { tools: [{ type: "function", name: "x".repeat(65) }] }],
  ["'output_text'", { input: [hi, { role: "assistant", content: [{ type: "input_text", text: "a" }] }] }],
  ["No tool output found", { input: [hi, call] }],
  ["No tool call found", { input: [hi, output()] }],
  ["begins with 'fc'", { input: [hi, { ...call, id: "toolu_1" }, output()] }],
  ["call_id: Too big", { input: [hi, { ...call, call_id: "x".repeat(65) }, output("x".repeat(65))] }],
])("refuses: %s", async ([reason, fields]) => {
  const { verdict } = await start("openai-responses");
  expect(await verdict(fields)).toContain(reason);
});
