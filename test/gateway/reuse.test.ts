import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { createExchange } from "../../src/gateway/formats/index.ts";
import { parseMessagesRequest } from "../../src/gateway/formats/request.ts";
import { PrefixWatch } from "../../src/gateway/prefix-watch.ts";
import { LastRequests } from "../../src/gateway/reuse/last-requests.ts";
import { rewrite } from "../../src/gateway/reuse/rewrite.ts";
import { chatModel, claudeModel, deepFreeze, marker, modelOf, text, user, vendorModel } from "../formats/harness.ts";
import { raggedHistory, settings, TOOLS } from "../formats/properties/arbitraries.ts";

const MODELS = [
  claudeModel(),
  vendorModel(),
  chatModel(),
  chatModel({ quirks: { cacheMarkers: true, callIds: "function-indexed", schemaDialect: "inlined" } }),
  chatModel({ vision: false, quirks: { schemaDialect: "grammar" }, provider: { extraBody: { stop: [], top_k: 1 } } }),
  modelOf("openai-responses"),
  modelOf("gemini"),
];

const bytesOf = (messages, fields = {}) => Buffer.from(JSON.stringify({ model: "any", messages, ...fields }));
const plainRead = (bytes) => ({ request: parseMessagesRequest(bytes) });

/** All that can be seen of a request: what was read, what is sent on and what the inspector says, or the error. */
function outcome(read, model, watch) {
  try {
    const { request, serialize } = read();
    const options = { conversationKey: "key", clientHeaders: {}, estimatedInputTokens: 1, serialize };
    const { body, dropped, headers } = createExchange(deepFreeze(request), model, options);
    const prefix = watch.compare(
      { request, requestClass: "main", headers: {}, sessionId: "s" },
      "s",
      { model: "model", key: null },
      true,
    );
    return { read: JSON.stringify(request), sent: Buffer.concat(body).toString("latin1"), dropped, headers, prefix };
  } catch (error) {
    return { error: error.message };
  }
}

const place = fc.nat(9999);
const long = fc.constantFrom(20_000, 70_000).map((length) => [user("é".repeat(length))]);
const edit = fc.oneof(
  { weight: 5, arbitrary: fc.oneof(raggedHistory, raggedHistory, long).map((more) => (all) => [...all, ...more]) },
  fc.tuple(place, raggedHistory).map(
    ([at, other]) =>
      (all) =>
        all.toSpliced(at % (all.length + 1), 1, other[0]),
  ),
  place.map((at) => (all) => all.slice(0, 1 + (at % (all.length + 1)))),
  fc.constant((all) => all.slice(1)),
  fc.constant((all) => all),
);

function markLast(messages) {
  const last = messages.at(-1);
  const blocks = typeof last?.content === "string" ? [text(last.content)] : last?.content;
  if (!blocks?.length) return messages;
  return messages.with(-1, { ...last, content: blocks.with(-1, { ...blocks.at(-1), ...marker }) });
}

const nested = (depth) => `${'{"a":'.repeat(depth)}0${"}".repeat(depth)}`;
const ODD_FIELDS = [
  '"messages":[{"role":"user","content":"Said twice"}]',
  '"m\\u0065ssages":[{"role":"user","content":"Escaped"},{"role":"user","content":"\\ud83d"}]',
  '"7":[{"run":0},1,{"run":1},[{"run":0}],"}\\\\",{}],"0":[]',
  '"__proto__":[{"__proto__":{"a":1}}],"other":{"list":[{"run":0}]}',
  '"tools":null,"system":[{"type":"text","text":1}]',
  ...[253, 254, 255].map((depth) => `"deep":[${nested(depth)}]`),
];
/** Other ways to write a request, and ways to spoil it. */
const spelling = fc.oneof(
  { weight: 6, arbitrary: fc.constant((bytes) => bytes) },
  fc.constant((bytes) => Buffer.from(`\ufeff${JSON.stringify(JSON.parse(bytes), null, 1)}\n`)),
  fc.constant((bytes) => Buffer.from(`[${bytes}]`)),
  fc.constantFrom(...ODD_FIELDS).map((field) => (bytes) => Buffer.from(`{${field},${bytes.subarray(1)}`)),
  fc.constantFrom(...ODD_FIELDS).map((field) => (bytes) => Buffer.from(`${bytes.subarray(0, -1)},${field}}`)),
  place.map((at) => (bytes) => bytes.subarray(0, at % bytes.length)),
  {
    weight: 2,
    arbitrary: fc.tuple(place, fc.constantFrom(...Buffer.from('"\\{}[], x\n'), 0xff, 0xe4)).map(
      ([at, byte]) =>
        (bytes) =>
          Buffer.from(bytes).fill(byte, at % bytes.length, (at % bytes.length) + 1),
    ),
  },
);

test("whatever came before it, a request gives the same bytes or the same error as with nothing kept", () => {
  const step = fc.record({
    edit,
    spelling,
    marked: fc.boolean(),
    fields: fc.option(settings, { freq: 2 }),
    otherModel: fc.option(fc.constantFrom(...MODELS), { freq: 2 }),
    thread: fc.constantFrom("main", "main", "main", "subagent"),
    cut: place,
  });
  const steps = fc.array(step, { minLength: 4, maxLength: 12 });
  const limit = fc.constantFrom(undefined, undefined, 300_000);
  fc.assert(
    fc.property(steps, fc.constantFrom(...MODELS), limit, (steps, usualModel, limit) => {
      const kept = new LastRequests(limit);
      const watches = [new PrefixWatch(), new PrefixWatch()];
      let messages = [user("Start")];
      for (const { edit, spelling, marked, fields, otherModel, thread, cut } of steps) {
        messages = edit(messages);
        const bytes = spelling(bytesOf(marked ? markLast(messages) : messages, fields ?? { tools: TOOLS }));
        const model = cut % 3 === 0 ? (otherModel ?? usualModel) : usualModel;
        const fast = outcome(() => kept.read("route", thread, bytes), model, watches[0]);
        expect(fast).toEqual(outcome(() => plainRead(bytes), model, watches[1]));
        expect(kept.weight).toBeLessThanOrEqual(limit ?? Infinity);
      }
      kept.forgetRoute("route");
      expect(kept.weight).toBe(0);
    }),
    { numRuns: 150 },
  );
});

test("rewriting gives the bytes of JSON.stringify, and never changes pieces that were given out", () => {
  const near = fc.constantFrom(
    { a: 1, b: 2 },
    { b: 2, a: 1 },
    { a: 1 },
    { a: 1, b: undefined },
    { 0: 1 },
    [1],
    [1, 2],
    {},
    [],
  );
  const item = fc.oneof(near, fc.constantFrom("x".repeat(40_000), undefined, null), fc.jsonValue({ maxDepth: 2 }));
  const step = fc.record({ keep: fc.nat(9), add: fc.array(item, { maxLength: 4 }), other: item });
  fc.assert(
    fc.property(fc.array(step, { minLength: 2, maxLength: 8 }), (steps) => {
      let list = [];
      let before = new Map();
      const written = steps.map(({ keep, add, other }) => {
        list = [...structuredClone(list.slice(0, keep)), ...add];
        const body = { other, list, last: other };
        const { pieces, lists } = rewrite(body, before);
        before = lists;
        return { body, pieces };
      });
      for (const { body, pieces } of written) expect(Buffer.concat(pieces).toString()).toBe(JSON.stringify(body));
    }),
    { numRuns: 300 },
  );
});

const history = [user("x".repeat(70_000)), { role: "assistant", content: "Yes" }, user("More")];

function send(kept, route, thread, messages = history) {
  const { request, serialize } = kept.read(route, thread, bytesOf(messages));
  return { parsed: request.messages[0], written: serialize?.(request)[1] };
}

test("a history that grows is parsed and serialised once, within its own route only", () => {
  const kept = new LastRequests();
  const first = send(kept, "a", "main", markLast(history.slice(0, 2)));
  for (const thread of ["main", "subagent"]) {
    const next = send(kept, "a", thread);
    expect(next.parsed).toBe(first.parsed);
    expect(next.written).toBe(first.written);
  }
  const other = send(kept, "b", "main");
  expect(other.parsed).not.toBe(first.parsed);
  expect(other.written).not.toBe(first.written);
});

test("the least recently used thread makes room, and a request that is too heavy pushes out no other", () => {
  const kept = new LastRequests(500_000);
  const [a, b] = ["a", "b"].map((route) => send(kept, route, "main").parsed);
  send(kept, "a", "main");
  send(kept, "c", "main");
  send(kept, "d", "main", [{ ...user("Hi"), many: Array(20_000).fill([]) }]);
  send(kept, "e", "main", [user("x".repeat(200_000))]);
  expect(send(kept, "a", "main").parsed).toBe(a);
  expect(send(kept, "b", "main").parsed).not.toBe(b);
});

test("a thread is kept from its second request on, and first requests do not pile up", () => {
  const kept = new LastRequests();
  const ask = (thread) => send(kept, "a", thread, [user(thread.repeat(100_000))]).parsed;
  for (const thread of "abcdef") ask(thread);
  expect(kept.weight).toBeLessThan(2 * 300_000);
  const second = [..."ab"].map(ask);
  ask("g");
  expect(ask("a")).toBe(second[0]);
  expect(ask("b")).toBe(second[1]);
});

test("an idle thread is forgotten", () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  // The cache holds on to the real `performance`, which fake timers would only replace.
  const clock = vi.spyOn(performance, "now").mockImplementation(Date.now);
  onTestFinished(() => clock.mockRestore());
  onTestFinished(() => void vi.useRealTimers());
  const kept = new LastRequests();
  send(kept, "a", "main");
  vi.advanceTimersByTime(4 * 60_000);
  send(kept, "a", "main");
  vi.advanceTimersByTime(4 * 60_000);
  expect(kept.weight).toBeGreaterThan(200_000);
  vi.advanceTimersByTime(61_000);
  expect(kept.weight).toBe(0);
});

test("an app's format that changes what it is given spoils no later request", () => {
  const kept = new LastRequests();
  const format = {
    accepts: () => ({ systemMessages: false, mediaInResults: false }),
    encode({ request: { messages } }) {
      messages[0].content += "!";
      return { path: "/", body: { messages } };
    },
  };
  for (const _ of [1, 2]) {
    const { request, serialize } = kept.read("a", "main", bytesOf([{ role: "user", content: "Hi" }]));
    const { body } = createExchange(request, modelOf("x-own"), { serialize }, { "x-own": format });
    expect(JSON.parse(Buffer.concat(body)).messages[0].content).toBe("Hi!");
  }
});
