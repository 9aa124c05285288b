import { expect, test } from "vitest";
import { BUILT_IN_FORMATS } from "../../src/contracts/models.ts";
import { openStore } from "../../src/store/open-store.ts";
import type { ScriptedRequest } from "../../src/testing/index.ts";
import { MODELS, QUICK_RETRIES, startUpstream } from "../support/gateway.ts";
import { byTag, calls, collect, ofType, runs, startWorld } from "../support/host.ts";

async function startSession(provider: object, agentDefaults = {}) {
  const world = await startWorld(() => ({ error: "invalid_request" }));
  const config = { providers: { work: provider }, agentDefaults: { model: "work/big", ...agentDefaults } };
  const host = await world.openHost({ config, retryPolicy: QUICK_RETRIES });
  const session = await host.sessions.create({ cwd: world.project, permissionMode: "bypassPermissions" });
  return { world, host, session };
}

test("a turn survives its key being rate-limited halfway, and the ledger shows how", async () => {
  const [first, second] = ["made-up-key-first", "made-up-key-second"];
  const plan = byTag({ work: [runs("echo a"), runs("echo b")] });
  const upstream = await startUpstream(
    (request, signal) => (request.key === first && request.step > 0 ? { error: "rate_limit" } : plan(request, signal)),
    { keys: [first, second].map((key) => ({ key, label: key.slice(12) })) },
  );
  const { world, host, session } = await startSession(upstream.config);
  const events = await collect(session.send("#work"));
  expect(events.at(-1)).toMatchObject({ ok: true, text: "Done." });
  expect(ofType(events, "retry")).toMatchObject([{ attempt: 1, delayMs: 0, error: expect.stringContaining("first") }]);
  await session.send("#work").result();
  expect(upstream.requests.map(({ key }) => key)).toEqual([first, first, ...Array(5).fill(second)]);

  await host.close();
  const store = await openStore({ home: world.home });
  const rows = await store.ledger.list({ sessionId: session.id, limit: 9 }).finally(() => store.close());
  expect(rows.toReversed()).toMatchObject([
    { keyLabel: "first", retries: [], prefix: null },
    { keyLabel: "second", retries: [{ waitMs: 0 }], prefix: { broke: true, at: "key" } },
    ...Array(4).fill({ keyLabel: "second", retries: [], prefix: { broke: false } }),
  ]);
});

test("the SDK does not multiply the gateway's retries, and retries only a stream that was cut", async () => {
  let cuts = 1;
  const upstream = await startUpstream(
    byTag({
      down: () => ({ error: "server", message: "Out of order" }),
      denied: () => ({ error: "auth" }),
      cut: () => ({ text: "A whole answer", ...(cuts-- > 0 && { fault: "reset", paceMs: 50 }) }),
    }),
  );
  const { session } = await startSession(upstream.config);
  const outcomes = [];
  for (const tag of ["#down", "#denied", "#cut"]) {
    const events = await collect(session.send(tag));
    const [{ ok, text }] = ofType(events, "result");
    outcomes.push({ ok, text, requests: upstream.requests.splice(0).length, retries: ofType(events, "retry").length });
  }
  expect(outcomes).toEqual([
    { ok: false, text: expect.stringContaining("Out of order"), requests: 3, retries: 2 },
    { ok: false, text: expect.stringContaining("rejected the credentials"), requests: 1, retries: 0 },
    { ok: true, text: "A whole answer", requests: 2, retries: 1 },
  ]);
});

test.for(BUILT_IN_FORMATS)("an overflow on %s makes the SDK compact and go on", async (format) => {
  const isCompaction = ({ messages }: ScriptedRequest) => messages.at(-1)?.text.includes("<summary>");
  const upstream = await startUpstream(
    (request) => {
      if (isCompaction(request)) return { text: "<summary>The story so far</summary>" };
      if (request.userText.includes("The story so far")) return { text: "Going on" };
      return request.step < 2 ? { text: "Noted" } : { error: "overflow" };
    },
    { format },
  );
  const { session } = await startSession(upstream.config, { background: "work/small" });
  for (const text of ["First", "Second"]) await session.send(text).result();
  const events = await collect(session.send("Third"));
  expect(events.at(-1)).toMatchObject({ ok: true, text: "Going on" });
  expect(ofType(events, "compaction")).toMatchObject([{ trigger: "auto" }]);
  expect(upstream.requests.filter(isCompaction).map(({ model }) => model)).toEqual(["big"]);
  expect(upstream.rejections).toEqual([]);
});

test("effort is the session's, else the model's, else the default", async () => {
  const models = { ...MODELS, small: { ...MODELS.small, effort: "medium" } } as const;
  const upstream = await startUpstream(byTag({}), { models, quirks: { reasoningControl: "reasoning_effort" } });
  const { session } = await startSession(upstream.config, { effort: "low" });
  for (const options of [{}, { model: "work/small" }, { effort: "high" }] as const) {
    await session.send("Hello", options).result();
  }
  expect(upstream.requests.map(({ body }) => body.reasoning_effort)).toEqual(["low", "medium", "high"]);
});

test("a subagent that asks for the small model gets the background one, and no Claude name leaks", async () => {
  const ask = (prompt: string, more: object) =>
    calls("Agent", { description: "Help", prompt, run_in_background: false, ...more });
  const upstream = await startUpstream(
    byTag({
      work: [
        ask("#small", { model: "haiku" }),
        ask("#large", { model: "opus" }),
        ask("#large", { model: "sonnet" }),
        ask("#explore", { subagent_type: "Explore" }),
      ],
    }),
    {},
    { models: Object.keys(MODELS) },
  );
  const { session } = await startSession(upstream.config, { background: "work/small" });
  const events = await collect(session.send("#work"));
  const modelsFor = (tag: string) => upstream.requests.filter((r) => r.userText.includes(tag)).map((r) => r.model);
  expect(events.at(-1)).toMatchObject({ ok: true });
  expect([modelsFor("#small"), modelsFor("#large")]).toEqual([["small"], ["big", "big"]]);
  expect(modelsFor("#explore")).toHaveLength(1);
  expect(upstream.rejections).toEqual([]);
});
