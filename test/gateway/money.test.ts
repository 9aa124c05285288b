import { describe, expect, test } from "vitest";
import type { LedgerEntry } from "../../src/contracts/ledger.ts";
import { silentLogger } from "../../src/contracts/logger.ts";
import { Ledger } from "../../src/gateway/ledger.ts";
import { chatChunk, MODELS, startCore, startGateway, startUpstream } from "../support/gateway.ts";

const price = { input: 1000, output: 10_000, cacheRead: 100 };
const provider = { models: { big: { ...MODELS.big, price }, small: MODELS.small } };
/** Costs 0.1 + 0.5 + 0.04 dollars. */
const reply = { text: "Two words were said.", usage: { input: 100, output: 50, cacheRead: 400 } };
const tokens = { input: 100, output: 50, cacheRead: 400, cacheWrite: 0 };

async function rowsOf({ core }: Awaited<ReturnType<typeof startCore>>) {
  await core.gateway.close();
  return (await core.store.ledger.list({ limit: 99 })).toReversed();
}

describe("the ledger", () => {
  test("has one row for a request, however many attempts it took", async () => {
    const gateway = await startGateway([{ error: "server" }, reply], { provider, route: { sessionId: "s1" } });
    await gateway.ask({}, { "x-claude-code-request-class": "compaction", "x-claude-code-session-id": "ignored" });
    const costUsd = expect.closeTo(0.64);
    expect(gateway.eventsOf("usage")).toEqual([
      { type: "usage", model: "work/big", requestClass: "compaction", tokens, costUsd, contextWindow: 200_000 },
    ]);
    expect(await rowsOf(gateway)).toEqual([
      {
        at: expect.any(Number),
        sessionId: "s1",
        providerId: "work",
        model: "big",
        keyLabel: "…0001",
        requestClass: "compaction",
        tokens,
        costUsd,
        latencyMs: expect.any(Number),
        firstContentMs: expect.any(Number),
        attempts: 2,
        error: null,
        dropped: [],
        retries: [{ reason: expect.stringContaining("HTTP 500"), waitMs: 1 }],
        repairs: [],
        prefix: null,
        bodiesId: null,
      },
    ]);
  });

  test("takes the provider's own cost first, keeps an unknown one unknown, and records what was dropped", async () => {
    const gateway = await startGateway([{ ...reply, cost: 0.25 }, reply], {
      provider: { models: { ...provider.models, small: { ...MODELS.small, vision: false } } },
    });
    const image = { type: "image", source: { type: "base64", media_type: "image/png", data: "AAAA" } };
    await gateway.ask();
    await gateway.ask({ model: "small", messages: [{ role: "user", content: [image] }] });
    expect(await rowsOf(gateway)).toMatchObject([
      { costUsd: 0.25 },
      { costUsd: null, tokens, dropped: [{ what: expect.stringContaining("image") }] },
    ]);
  });

  test("counts requests that failed or were cut off after using tokens, and charges nothing for a refusal", async () => {
    const gateway = await startGateway(
      [{ error: "invalid_request" }, { text: "Half of it", fault: "truncate" }, { text: "Half of it", fault: "stall" }],
      { provider },
    );
    await gateway.ask();
    await gateway.ask();
    const stalled = await gateway.post();
    const rows = await rowsOf(gateway);
    await stalled.text().catch(() => {});
    expect(rows.map(({ costUsd, error }) => [Math.sign(costUsd ?? -1), error !== null])).toEqual([
      [0, true],
      [1, true],
      [1, true],
    ]);
  });

  test("charges each model for its own tokens when a request moves on", async () => {
    const gateway = await startGateway(
      ({ model }) => (model === "big" ? { chunks: [chatChunk({ content: "Half of it" })] } : reply),
      { provider, route: { fallback: ["work/small"] } },
    );
    await gateway.ask({ stream: false });
    expect(await rowsOf(gateway)).toMatchObject([
      { model: "big", attempts: 3, costUsd: expect.any(Number), error: expect.any(String) },
      { model: "small", attempts: 1, costUsd: null, error: null, tokens },
    ]);
  });

  test("keeps rows that the database refuses, and cannot say what was spent meanwhile", async () => {
    const gateway = await startGateway([reply], { provider });
    await gateway.ask();
    const [row] = await rowsOf(gateway);
    const table = gateway.core.store.ledger;
    let full = true;
    const add = (rows: LedgerEntry[]) => (full ? Promise.reject(new Error("disk full")) : table.add(rows));
    const ledger = new Ledger({ ...gateway.core.store, ledger: { ...table, add } }, silentLogger);
    ledger.add(row);
    await expect(ledger.upToDate()).rejects.toThrow("disk full");
    full = false;
    await ledger.close();
    expect((await table.totals({})).requests).toBe(2);
  });
});

describe("a cap", () => {
  test("on a session stops it for good, and no other", async () => {
    const { ask, open, upstream } = await startGateway(() => reply, {
      provider,
      config: { caps: { sessionUsd: 1 } },
      route: { sessionId: "s1", fallback: ["work/small"] },
    });
    expect([(await ask()).status, (await ask()).status]).toEqual([200, 200]);
    expect(await ask()).toMatchObject({
      status: 402,
      headers: { "x-should-retry": "false" },
      error: {
        type: "billing_error",
        message: expect.stringMatching(/cap of \$1.00 .* \$1.28 .*\nRaise caps.sessionUsd/),
      },
    });
    expect(upstream.requests).toHaveLength(2);
    expect((await (await open({ sessionId: "s1" })).ask()).status).toBe(402);
    expect((await (await open({ sessionId: "s2" })).ask()).status).toBe(200);
  });

  test("on a session holds for one that only the client names", async () => {
    const { ask } = await startGateway(() => reply, { provider, config: { caps: { sessionUsd: 0.5 } } });
    const statusIn = async (id: string) => (await ask({}, { "x-claude-code-session-id": id })).status;
    expect([await statusIn("a"), await statusIn("a"), await statusIn("b")]).toEqual([200, 402, 200]);
  });

  test("on the day holds across gateways and restarts, leaves yesterday out, and can be raised", async () => {
    const upstream = await startUpstream(() => reply, provider);
    const config = { providers: { work: upstream.config }, caps: { dayUsd: 1 } };
    const first = await startCore(config);
    const second = await startCore(config, { home: first.core.home });
    await (await first.open()).ask();
    const [row] = await rowsOf(first);
    await second.core.store.ledger.add([{ ...row, at: new Date().setHours(0, 0, 0, 0) - 1, costUsd: 100 }]);

    const { ask } = await second.open();
    expect((await ask()).status).toBe(200);
    expect((await ask()).error.message).toContain("Raise caps.dayUsd");
    second.core.config.edit([{ path: ["caps", "dayUsd"], value: 5 }]);
    expect((await ask()).status).toBe(200);
  });

  test("refuses a remote model with no price before any request, but not a local one", async () => {
    const remote = { baseUrl: "https://llm.example.invalid/v1", apiKey: "sk-made-up-remote", models: MODELS };
    // Were the cap to fail, the request would go to this proxy and no further.
    const proxy = await startUpstream([]);
    const { ask, open } = await startGateway(() => reply, {
      config: { caps: { dayUsd: 10 }, providers: { remote } },
      env: { HTTPS_PROXY: proxy.url },
    });
    expect(await (await open({ model: "remote/big" })).ask()).toMatchObject({
      status: 402,
      error: { message: expect.stringMatching(/remote\/big has no known price.\nGive the model a "price"/) },
    });
    expect((await ask()).status).toBe(200);
  });
});
