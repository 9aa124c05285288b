import fc from "fast-check";
import { expect, test } from "vitest";
import { foldStream } from "../../../src/gateway/formats/fold.ts";
import type { ScriptedAnswer } from "../../../src/testing/index.ts";
import { translate } from "../harness.ts";
import { answer, raggedHistory, resultContent, settings, TOOLS, words } from "./arbitraries.ts";
import { startVendor, VENDORS, type Vendor } from "./vendors.ts";

const agent = { system: "Be brief.", tools: TOOLS, thinking: { type: "adaptive" } };

/** Adds the vendor's reply to the history, and the user's answer to that. Returns what the vendor was sent. */
async function takeTurn(vendor: Vendor, messages: object[], reply: ScriptedAnswer, result: unknown = "Fine") {
  const { exchange, bytes, seen } = await vendor.send({ ...agent, messages }, reply);
  const reader = exchange.readReply();
  const content = foldStream(reader.push(bytes) + reader.end()).content as { type: string; id: string }[];
  expect(reader.failure).toBeUndefined();
  const results = content
    .filter(({ type }) => type === "tool_use")
    .map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: result }));
  messages.push({ role: "assistant", content }, { role: "user", content: results.length > 0 ? results : "Go on" });
  return { seen, exchange };
}

function expectPrefix(shorter: Buffer, longer: Buffer) {
  // Thinking has to be off while a tool loop that another model began goes on, so that setting may differ.
  const [before, after] = [shorter, longer].map((body) => ({ ...JSON.parse(body.toString()), thinking: undefined }));
  const field = ["messages", "input", "contents"].find((name) => name in before) as string;
  after[field].length = before[field].length;
  // Compared as text: a provider's cache also depends on the order of fields.
  expect(JSON.stringify(after)).toBe(JSON.stringify(before));
}

test.each(VENDORS)("a tool loop begun by %s/%s on %s goes on at every vendor", async (...row) => {
  const vendors = await Promise.all(VENDORS.map(startVendor));
  const first = vendors[VENDORS.findIndex((candidate) => candidate.join() === row.join())];
  const messages = [{ role: "user", content: "Start" }];
  const toolCalls = ["a", "b"].map((path) => ({ name: "Read", input: { path } }));
  await takeTurn(first, messages, { thinking: "Plan", text: "Reading", toolCalls });
  await takeTurn(first, messages, { thinking: "More", toolCalls });
  for (const vendor of vendors) {
    const { seen, exchange } = await takeTurn(vendor, [...messages], { text: "Done" });
    expect(seen.messages.flatMap((message) => message.toolCalls)).toMatchObject([...toolCalls, ...toolCalls]);
    expect(seen.toolResults.map(({ text }) => text)).toEqual(["Fine", "Fine", "Fine", "Fine"]);
    expect(exchange.body.includes("rh.")).toBe(false);
  }
});

test("a conversation that moves between any vendors is accepted by each, whole and with a stable prefix", async () => {
  const vendors = await Promise.all(VENDORS.map(startVendor));
  const step = fc.record({
    at: fc.nat(vendors.length - 1),
    answer,
    result: resultContent,
    turns: fc.constantFrom(1, 2),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 2, maxLength: 5 }), async (steps) => {
      const messages = [{ role: "user", content: "Start" }];
      const said: ScriptedAnswer[] = [];
      const lastBodies = new Map<number, Buffer>();
      for (const { at, answer, result } of steps.flatMap((step) => Array(step.turns).fill(step))) {
        const { seen, exchange } = await takeTurn(vendors[at], messages, answer, result);
        expect(seen.messages.flatMap(({ toolCalls }) => toolCalls)).toMatchObject(said.flatMap((one) => one.toolCalls));
        const replies = seen.messages.filter(({ role }) => role === "assistant").map(({ text }) => text);
        expect(replies).toEqual(expect.arrayContaining(said.flatMap(({ text }) => text ?? [])));
        const lastBody = lastBodies.get(at);
        if (lastBody) expectPrefix(lastBody, exchange.body);
        lastBodies.set(at, exchange.body);
        said.push(answer);
      }
    }),
    { numRuns: 30 },
  );
});

test.each(VENDORS)("%s/%s on %s accepts any ragged history", async (...row) => {
  const vendor = await startVendor(row);
  await fc.assert(
    fc.asyncProperty(settings, raggedHistory, words, async (request, history, text) => {
      const { seen } = await vendor.send({ ...request, messages: [...history, { role: "user", content: text }] }, {});
      expect(JSON.stringify(seen.messages.at(-1))).toContain(JSON.stringify(text).slice(1, -1));
    }),
    { numRuns: 30 },
  );
});

test.each(VENDORS)("for %s/%s on %s, a longer history keeps the shorter one's prefix", async (...row) => {
  const { model } = await startVendor(row);
  fc.assert(
    fc.property(settings, raggedHistory, raggedHistory, (request, earlier, later) => {
      const shorter = [...earlier, { role: "user", content: "Next" }];
      const longer = [...shorter, { role: "assistant", content: "Yes" }, ...later];
      const [before, after] = [shorter, longer].map(
        (messages) => translate({ model: "any", ...request, messages }, model).body,
      );
      expectPrefix(before, after);
    }),
  );
});
