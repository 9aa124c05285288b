import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { formatUsd } from "../../src/contracts/money.ts";
import { ledgerEntry, newSession, onBothDatabases, open } from "../store/support.ts";
import { chatChunk, MODELS, startCore, startGateway, startRawUpstream, startUpstream } from "../support/gateway.ts";

/** A reply of 1,000 tokens costs a dollar. */
const provider = { models: { ...MODELS, big: { ...MODELS.big, price: { input: 1, output: 1000 } } } };
const dollar = { text: "Hi", usage: { input: 0, cacheRead: 1, output: 1000 } };
const event = (payload: object) => `data: ${JSON.stringify(payload)}\n\n`;

async function rowsOf({ core }: Awaited<ReturnType<typeof startCore>>) {
  await core.gateway.writeLedger();
  return (await core.store.ledger.list({ limit: 99 })).toReversed();
}

onBothDatabases((place) => {
  test.for([
    ["priced", provider, dollar],
    ["unpriced but reported", {}, { ...dollar, cost: 1 }],
  ])(
    "30 requests at once from two gateways spend only the two dollars that are left (%s)",
    async ([, settings, reply], context) => {
      const { home, databaseUrl } = await place(context);
      const upstream = await startUpstream(() => sleep(50, reply), settings);
      const config = { providers: { work: upstream.config }, caps: { dayUsd: 2 } };
      const options = { home, env: { ROUNDHOUSE_DATABASE_URL: databaseUrl } };
      const gateways = [await startCore(config, options), await startCore(config, options)];
      const routes = await Promise.all(
        Array.from({ length: 30 }, (_, n) => gateways[n % 2].open({ sessionId: `s${n}` })),
      );
      const answers = await Promise.all(routes.map(({ ask }) => ask({ max_tokens: 1000 })));
      expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, ...Array(28).fill(402)]);
      expect(upstream.requests).toHaveLength(2);
    },
  );

  test("a reservation that is not renewed counts as spent, until its request turns out to have lived", async (context) => {
    const { ledger } = await open(await place(context));
    const at = Date.now();
    const limits = [{ filter: { since: new Date(at).setHours(0, 0, 0, 0) }, usd: 1 }];
    const held = { reservationId: "a", usd: 1, exclusive: false, entry: ledgerEntry({ at, costUsd: 0.25 }) };
    const other = { ...held, reservationId: "b", usd: 0.1 };
    expect(await ledger.reserve(held, limits, 60_000)).toEqual({ granted: true, spentUsd: [0] });
    expect(await ledger.reserve(other, limits, 60_000)).toEqual({ granted: false, spentUsd: [0] });
    expect(await ledger.list({ limit: 9 })).toEqual([]);

    await ledger.renew([held], -1);
    expect(await ledger.reserve(other, limits, 60_000)).toEqual({ granted: true, spentUsd: [0.25] });
    expect(await ledger.totals({})).toMatchObject({ requests: 1, costUsd: 0.25 });
    await ledger.add([{ ...ledgerEntry({ at, costUsd: 0.5 }), reservationId: "a" }]);
    expect([await ledger.cost({}), (await ledger.totals({})).requests]).toEqual([0.5, 1]);
  });

  test("what a deleted session and those below it cost stays with the sessions above", async (context) => {
    const { ledger, sessions } = await open(await place(context));
    const ids = ["root", "child", "grandchild", "leaf"];
    for (const [depth, id] of ids.entries()) {
      await sessions.create({ session: newSession(id, { parentId: ids[depth - 1] ?? null }), events: [] });
    }
    await ledger.add(ids.map((sessionId) => ledgerEntry({ sessionId, costUsd: 1 })));
    const entry = ledgerEntry({ sessionId: "child", costUsd: 10 });
    await ledger.renew([{ reservationId: "a", usd: 1, exclusive: false, entry }], 60_000);
    for (const id of ["leaf", "child", "grandchild"]) await sessions.delete(id);
    await ledger.add([{ ...entry, reservationId: "a" }]);
    expect([await ledger.cost({ ancestorId: "root" }), await ledger.cost({ sessionId: "child" })]).toEqual([13, 0]);
  });
});

describe("under a cap", () => {
  test("a request waits for reservations, says so, and runs if they cost less", async () => {
    const gateway = await startGateway(() => sleep(100, { text: "Hi" }), { provider, config: { caps: { dayUsd: 1 } } });
    expect(await Promise.all([gateway.ask(), gateway.ask()])).toMatchObject([{ status: 200 }, { status: 200 }]);
    expect(gateway.eventsOf("notice")).toMatchObject([{ code: "waiting_for_cap" }]);
  });

  test("a fallback is not held back by the reservation for the model that failed", async () => {
    const { ask } = await startGateway(({ model }) => (model === "big" ? { error: "server" } : dollar), {
      provider: { models: { big: provider.models.big, small: provider.models.big } },
      config: { caps: { dayUsd: 1 } },
      route: { fallback: ["work/small"] },
    });
    expect((await ask()).status).toBe(200);
  });

  test("a local proxy that reports its cost is stopped, with a row, while a free model runs on", async () => {
    const gateway = await startGateway(({ model }) => ({ text: "Hi", ...(model === "big" && { cost: 1 }) }), {
      config: { caps: { dayUsd: 2 } },
    });
    const statuses = [];
    for (const model of ["big", "big", "big", "small", "small"]) statuses.push((await gateway.ask({ model })).status);
    expect(statuses).toEqual([200, 200, 402, 200, 200]);
    expect((await rowsOf(gateway))[2]).toMatchObject({
      attempts: 0,
      costUsd: 0,
      error: expect.stringContaining("cap"),
    });
  });

  test("a reply that is cut before its provider reports the cost is charged like those before it", async () => {
    const script = [
      { ...dollar, cost: 1 },
      { text: "word ".repeat(200), fault: "truncate" },
    ];
    const gateway = await startGateway(script, { config: { caps: { dayUsd: 9 } } });
    for (const _ of script) await gateway.ask();
    const [, cut] = await rowsOf(gateway);
    expect([cut.costFrom, cut.costUsd > 0]).toEqual(["estimate", true]);
  });
});

describe("with no cap", () => {
  test("a request is sent while the database answers nothing, and leaves an estimate for a crash", async () => {
    const { core, post } = await startGateway([{ text: "word ".repeat(200), fault: "stall" }], { provider });
    const { ledger } = core.store;
    const { renew } = ledger;
    let answer = () => {};
    const answering = new Promise<void>((resolve) => {
      answer = resolve;
    });
    // As if the process had died after this write.
    ledger.renew = (reservations) => answering.then(() => renew(reservations, -1));
    const hangUp = new AbortController();
    expect((await post({}, {}, hangUp.signal)).status).toBe(200);
    answer();
    await expect
      .poll(() => ledger.list({ limit: 9 }))
      .toMatchObject([{ costFrom: "estimate", error: expect.stringContaining("stopped") }]);
    expect(await ledger.cost({})).toBeGreaterThan(0);
    hangUp.abort();
    await core.gateway.close();
    expect(await ledger.list({ limit: 9 })).toHaveLength(1);
  });

  test("a request that is stopped before any reply is charged for its prompt", async () => {
    const hangUp = new AbortController();
    const { url } = await startRawUpstream(() => hangUp.abort());
    const gateway = await startCore({ providers: { work: { ...provider, baseUrl: url } } });
    const messages = [{ role: "user", content: "a".repeat(40_000) }];
    await expect((await gateway.open()).post({ messages }, {}, hangUp.signal)).rejects.toThrow();
    await expect
      .poll(() => rowsOf(gateway))
      .toMatchObject([{ costUsd: expect.closeTo(0.01, 3), costFrom: "estimate" }]);
  });

  test("a cut reply is charged for what it wrote, not for the count at its start", async () => {
    const chunks = [
      { type: "message_start", message: { usage: { input_tokens: 10, output_tokens: 1 } } },
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "Some ".repeat(80) } },
    ].map(event);
    const gateway = await startGateway([{ chunks }], { provider: { ...provider, format: "anthropic" } });
    await gateway.ask();
    expect(await rowsOf(gateway)).toMatchObject([{ tokens: { input: 10, output: 100 } }]);
  });

  test.each([event, JSON.stringify])(
    "a failure with no content is charged what the provider counted (%#)",
    async (as) => {
      const failed = { error: { code: 400, message: "No" }, usage: { prompt_tokens: 5, completion_tokens: 1000 } };
      const gateway = await startGateway([{ chunks: [as(failed)] }], { provider });
      expect((await gateway.ask()).status).toBe(400);
      expect(await rowsOf(gateway)).toMatchObject([{ costUsd: expect.closeTo(1) }]);
    },
  );
});

test.each([true, false])(
  "a reply far past its output cap is cut off, and not asked for again (stream: %s)",
  async (stream) => {
    let sent = 0;
    function* flood() {
      for (let n = 0; sent < 286e6; sent += 2 ** 16) {
        yield chatChunk({ content: Array.from({ length: 2 ** 13 }, () => `${n++} `.padStart(8, "0")).join("") });
      }
      yield chatChunk({}, "stop");
    }
    const gateway = await startGateway(() => ({ chunks: flood() }), {
      provider: { models: { big: { ...MODELS.big, maxOutput: 8192 } } },
    });
    const { error, text } = await gateway.ask({ stream }, { "x-claude-code-request-class": "main" });
    expect(error.message).toContain("far past the model's cap of 8192 tokens");
    expect([gateway.upstream.requests.length, text.length < 2e6, sent < 30e6]).toEqual([1, true, true]);
  },
);

test.each([
  [0, "$0.00"],
  [1.239, "$1.24"],
  [0.00123, "$0.0012"],
  [0.000_004_2, "$0.0000042"],
])("%d dollars are shown as %s", (usd, shown) => {
  expect(formatUsd(usd)).toBe(shown);
});
