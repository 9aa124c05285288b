import { expect, test } from "vitest";
import { startCore, startGateway, startUpstream } from "../support/gateway.ts";

// They end alike, so their labels would too.
const keys = [{ key: "sk-made-up-first-0001" }, { key: "sk-made-up-other-0001" }];
const [first, other] = keys.map(({ key }) => key);

test("a session keeps its key when its agent restarts, also in another process", async () => {
  const upstream = await startUpstream(() => ({ text: "Hi" }), { keys });
  const config = { providers: { work: upstream.config } };
  const one = await startCore(config);
  const two = await startCore(config, { home: one.core.home });
  for (const [{ open, core }, sessionId] of [
    [one, "a"],
    [one, "b"],
    [one, "b"],
    [two, "b"],
  ] as const) {
    const { ask, route } = await open({ sessionId });
    await ask();
    route.close();
    await core.gateway.writeLedger();
  }
  expect(upstream.requests.map(({ key }) => key)).toEqual([first, other, other, other]);
});

test("a change of key breaks the cached prefix, and moves no other model of the session", async () => {
  const hi = { text: "Hi" };
  const limited = { error: "rate_limit" };
  const { ask, upstream, core } = await startGateway([hi, limited, hi, hi, limited, hi], { provider: { keys } });
  await ask();
  await ask({ model: "small" }, { "x-claude-code-agent-id": "helper" });
  await ask();
  await ask();
  expect(upstream.requests.map(({ key }) => key)).toEqual([first, first, other, first, first, other]);
  await core.gateway.writeLedger();
  expect(await core.store.ledger.list({ limit: 2 })).toMatchObject([
    { prefix: { broke: true, at: "key" } },
    { prefix: { broke: false } },
  ]);
});

test.each([
  [429, ["small", "big"]],
  [429, ["big", "small"]],
  [402, ["big", "small"]],
])("a key that works is not out of credit for a %d on another model (%j)", async (status, models) => {
  let spent = ["small"];
  const refusal = { error: "quota", status };
  const { ask, core } = await startGateway(({ model }) => (spent.includes(model) ? refusal : { text: "Hi" }));
  const health = () => core.keyPool.health(core.providers.provider("work"));
  for (const model of models) await ask({ model });
  expect(await health()).toMatchObject([{ condition: "healthy", model: "small" }]);
  spent = models;
  await ask();
  expect(await health()).toMatchObject([{ condition: "spent" }]);
});
