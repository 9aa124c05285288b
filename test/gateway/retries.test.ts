import { describe, expect, test } from "vitest";
import { DEFAULT_RETRY_POLICY } from "../../src/gateway/retry-policy.ts";
import type { ScriptedReply } from "../../src/testing/index.ts";
import { HELLO, KEY, MID_TURN, startCore, startGateway, startUpstream, stoppedServerUrl } from "../support/gateway.ts";
import { startMuteServer } from "../support/loopback.ts";

const hi = () => ({ text: "Hi" });
const status = (code: number, message: string): ScriptedReply => ({
  status: code,
  chunks: [JSON.stringify({ error: { message } })],
});

test("each kind of failure takes a known number of requests, and ends in a final error", async () => {
  const cases: [name: string, reply: ScriptedReply, status: number, toModel: number, toFallback: number][] = [
    ["rate-limit", { error: "rate_limit" }, 429, 3, 3],
    ["long-pause", { error: "rate_limit", retryAfterSeconds: 3600 }, 429, 1, 1],
    ["overloaded", status(529, "Overloaded"), 529, 3, 3],
    ["unavailable", status(503, "Down for maintenance"), 529, 3, 3],
    ["server", { error: "server" }, 502, 3, 3],
    ["empty-reply", { chunks: [] }, 502, 3, 3],
    ["quota", { error: "quota" }, 402, 1, 1],
    ["auth", { error: "auth" }, 401, 1, 1],
    ["unknown-model", status(404, "The model does not exist"), 404, 1, 1],
    ["bad-request", { error: "invalid_request" }, 400, 1, 0],
    ["forbidden", status(403, "Not available in your region"), 403, 1, 0],
    ["overflow", { error: "overflow" }, 400, 1, 0],
  ];
  const upstream = await startUpstream(({ key }) => cases.find(([name]) => key?.includes(`-${name}-`))?.[1] ?? hi());
  const ids = cases.flatMap(([name]) => [`${name}-1`, `${name}-2`]);
  const providers = Object.fromEntries(ids.map((id) => [id, { ...upstream.config, apiKey: `sk-${id}` }]));
  const { open } = await startCore({ providers });

  for (const [name, , expectedStatus, toModel, toFallback] of cases) {
    const { ask, eventsOf } = await open({ model: `${name}-1/big`, fallback: [`${name}-2/big`] });
    const answer = await ask();
    expect([name, answer.status, answer.headers["x-should-retry"]]).toEqual([name, expectedStatus, "false"]);
    expect(upstream.requests.splice(0).map(({ key }) => key)).toEqual([
      ...Array(toModel).fill(`sk-${name}-1`),
      ...Array(toFallback).fill(`sk-${name}-2`),
    ]);
    expect(eventsOf("retry"), name).toHaveLength(toModel - 1 + Math.max(toFallback - 1, 0));
  }
});

describe("backoff", () => {
  test("follows the policy, and tells of each wait", async () => {
    const { ask, eventsOf } = await startGateway([{ error: "server" }, { error: "rate_limit" }, hi()], {
      retryPolicy: { backoffMs: (retry) => retry * 5 },
    });
    expect((await ask()).text).toBe("Hi");
    expect(eventsOf("retry")).toEqual([
      { type: "retry", attempt: 1, maxAttempts: 3, delayMs: 5, error: expect.stringContaining("HTTP 500") },
      { type: "retry", attempt: 2, maxAttempts: 3, delayMs: 10, error: expect.stringContaining("HTTP 429") },
    ]);
  });

  test("doubles with jitter by default, for about a minute in all", () => {
    const { backoffMs, maxAttempts } = DEFAULT_RETRY_POLICY;
    const total = Array.from({ length: maxAttempts - 1 }, (_, index) => backoffMs(index + 1)).reduce((a, b) => a + b);
    expect(total).toBeGreaterThan(45_000);
    expect(total).toBeLessThan(80_000);
    expect(new Set(Array.from({ length: 20 }, () => backoffMs(3))).size).toBeGreaterThan(1);
  });

  test("never comes back before a Retry-After, even for another request", async () => {
    const arrivals: number[] = [];
    const { ask, open, eventsOf } = await startGateway(() =>
      arrivals.push(Date.now()) === 1 ? { error: "rate_limit", retryAfterSeconds: 1 } : hi(),
    );
    const other = await open();
    const first = ask();
    await expect.poll(() => eventsOf("retry")).toHaveLength(1);
    expect((await Promise.all([first, other.ask()])).map(({ text }) => text)).toEqual(["Hi", "Hi"]);
    expect(arrivals.map((at) => at - arrivals[0] >= 1000)).toEqual([false, true, true]);
  });

  test("ends when the client hangs up", async () => {
    const { post, eventsOf, core, upstream } = await startGateway(() => ({ error: "server" }), {
      retryPolicy: { backoffMs: () => 600_000 },
    });
    const hangUp = new AbortController();
    const pending = post({}, {}, hangUp.signal).catch(() => {});
    await expect.poll(() => eventsOf("retry")).toHaveLength(1);
    hangUp.abort();
    await pending;
    await expect.poll(() => core.store.ledger.list({ limit: 9 })).toMatchObject([{ error: "The client hung up." }]);
    expect(upstream.requests).toHaveLength(1);
  });

  test("gives up early on a local server that is not running, and says so", async () => {
    const url = await stoppedServerUrl();
    const { ask, eventsOf } = await startGateway(hi, { provider: { baseUrl: url }, retryPolicy: DEFAULT_RETRY_POLICY });
    const { error, headers } = await ask();
    expect(error.message).toContain(`The server at ${url} is not running. Start it`);
    expect(headers["x-should-retry"]).toBe("false");
    expect(eventsOf("retry")).toHaveLength(2);
    expect(eventsOf("retry").reduce((sum, { delayMs }) => sum + delayMs, 0)).toBeLessThan(2000);
  });

  test("gives up after two attempts on an address that never answers", async () => {
    const { host } = await startMuteServer();
    const provider = { baseUrl: `https://${host}`, idleTimeout: 0.1, preset: "deepseek" };
    const { error, headers } = await (await startGateway(hi, { provider, retryPolicy: DEFAULT_RETRY_POLICY })).ask();
    expect(error.message).toMatch(/no connection within 0.1 s.*Gave up after 2 attempts.*any proxy/s);
    expect(headers["x-should-retry"]).toBe("false");
  });

  test("is not for a stream that broke after content, but is for a reply that is not streamed", async () => {
    const cut = { text: "Half of it", fault: "truncate" } as const;
    const { ask, client, upstream } = await startGateway([cut, cut, hi()]);
    expect((await ask()).types.at(-1)).toBe("error");
    expect(upstream.requests).toHaveLength(1);
    expect((await client.messages.create(HELLO)).content).toMatchObject([{ text: "Hi" }]);
  });
});

describe("keys", () => {
  const pool = (...labels: string[]) => ({ keys: labels.map((label) => ({ key: `sk-made-up-${label}`, label })) });
  const labelsSent = ({ requests }: { requests: { key?: string }[] }) =>
    requests
      .splice(0)
      .map(({ key }) => key?.at(-1))
      .join("");

  test("are shared out by weight, and a session stays on its own", async () => {
    const keys = [{ key: "sk-made-up-a", weight: 2 }, { key: "sk-made-up-b" }];
    const { open, upstream } = await startGateway(hi, { provider: { keys } });
    const sessions = [await open(), await open(), await open()];
    for (const { ask } of [...sessions, ...sessions.toReversed(), sessions[1]]) await ask();
    expect(labelsSent(upstream)).toBe("abaabab");
  });

  test.each(["rate_limit", "overloaded", "auth", "quota"] as const)("change at once after %s", async (error) => {
    const { ask, open, upstream, eventsOf } = await startGateway(({ key }) => (key?.endsWith("a") ? { error } : hi()), {
      provider: { format: "anthropic", ...pool("a", "b") },
      retryPolicy: { backoffMs: () => 600_000 },
    });
    expect((await ask()).text).toBe("Hi");
    expect(eventsOf("retry")).toMatchObject([{ attempt: 1, delayMs: 0, error: expect.stringContaining("key a") }]);
    for (let session = 0; session < 2; session++) await (await open()).ask();
    expect(labelsSent(upstream)).toBe("abbb");
  });

  test("are each tried once, and then one for each wait", async () => {
    const { ask, upstream, eventsOf } = await startGateway(() => ({ error: "rate_limit" }), {
      provider: pool("a", "b", "c", "d"),
    });
    expect((await ask()).status).toBe(429);
    expect(labelsSent(upstream)).toMatch(/^abcd..$/);
    expect(eventsOf("retry").map(({ attempt, maxAttempts, delayMs }) => [attempt, maxAttempts, delayMs])).toEqual([
      [1, 6, 0],
      [2, 6, 0],
      [3, 6, 0],
      [4, 6, 1],
      [5, 6, 1],
    ]);
  });

  test("that cool are waited for when the others are rejected", async () => {
    const { ask, upstream } = await startGateway([{ error: "rate_limit" }, { error: "auth" }, hi()], {
      provider: pool("a", "b"),
    });
    expect((await ask()).text).toBe("Hi");
    expect(labelsSent(upstream)).toBe("aba");
  });

  test("that were rejected rest for the turn, and never lock the user out", async () => {
    const { ask, route, upstream } = await startGateway([{ error: "auth" }, { error: "auth" }, hi(), hi()], {
      provider: pool("a"),
    });
    expect((await ask()).error.message).toMatch(/Provider "work" rejected .*key a.*\nCheck that the key/);
    expect((await ask(MID_TURN)).error.message).toMatch(/Provider "work" rejected .*key a/);
    expect(upstream.requests).toHaveLength(1);

    route.beginTurn();
    expect((await ask(MID_TURN)).status).toBe(401);
    // A new message from the user begins a turn too.
    expect((await ask()).text).toBe("Hi");
    expect((await ask(MID_TURN)).text).toBe("Hi");
    expect(upstream.requests).toHaveLength(4);
  });

  test("that cool in one gateway are avoided by another on the same store", async () => {
    const { ask, core, upstream } = await startGateway(
      ({ key }) => (key?.endsWith("a") ? { error: "rate_limit" } : hi()),
      {
        provider: pool("a", "b"),
      },
    );
    await ask();
    await core.close();
    const second = await startCore({ providers: { work: upstream.config } }, { home: core.home });
    await (await second.open()).ask();
    expect(labelsSent(upstream)).toBe("abb");
  });

  test.each([400, 401, 429, 500])("that a %i quotes appear in no error, event, row or log", async (code) => {
    const logged: unknown[] = [];
    const log = (...entry: unknown[]) => void logged.push(entry);
    const body = JSON.stringify({ type: "error", error: { type: "x", message: `No luck with ${KEY}` } });
    const { ask, core, events } = await startGateway(() => ({ status: code, chunks: [body] }), {
      provider: { format: "anthropic" },
      logger: { debug: log, info: log, warn: log, error: log },
    });
    const answer = await ask();
    await Promise.all([core.gateway.close(), core.keyPool.close()]);
    const rows = await core.store.ledger.list({ limit: 9 });
    for (const seen of [answer, rows, logged]) expect(JSON.stringify(seen)).toContain("No luck with [redacted]");
    expect(JSON.stringify([answer, rows, logged, events, await core.store.keys.list()])).not.toContain(KEY);
  });

  test("never follow a redirect to another origin", async () => {
    const elsewhere = await startUpstream(hi);
    const location = `${elsewhere.config.baseUrl}/chat/completions`;
    const { ask, upstream } = await startGateway(() => ({ status: 307, headers: { location }, chunks: [] }));
    expect((await ask()).error.message).toMatch(new RegExp(`redirects to ${elsewhere.url}.*\n.*baseUrl`));
    expect([upstream.requests.length, elsewhere.requests.length]).toEqual([1, 0]);
  });
});

describe("fallback", () => {
  test("goes in order, passes over a window that is too small, and says so", async () => {
    const spare = await startUpstream(hi, {
      format: "gemini",
      apiKey: "sk-made-up-spare",
      models: { tiny: { contextWindow: 2000 }, big: { contextWindow: 200_000 } },
    });
    const { ask, eventsOf } = await startGateway(() => ({ error: "server" }), {
      provider: { fallback: ["spare/tiny", "spare/big"] },
      config: { providers: { spare: spare.config } },
    });
    expect((await ask({ system: "A long prompt. ".repeat(2000) })).text).toBe("Hi");
    expect(spare.requests).toMatchObject([{ model: "big", key: "sk-made-up-spare" }]);
    expect(eventsOf("fallback")).toMatchObject([
      { from: "work/big", to: "spare/tiny", skipped: true, reason: expect.stringContaining("too small") },
      { from: "work/big", to: "spare/big", skipped: false, reason: expect.stringContaining("HTTP 500") },
    ]);
    expect(eventsOf("usage")).toMatchObject([{ model: "spare/big" }]);
  });

  test("does not sit out the retries again at each step, and returns once the model does", async () => {
    let down = true;
    const { ask, upstream } = await startGateway(
      ({ model }) => (down && model === "big" ? { error: "server" } : hi()),
      {
        route: { fallback: ["work/small"] },
      },
    );
    const modelsAsked = () => ask().then(() => upstream.requests.splice(0).map(({ model }) => model));
    expect(await modelsAsked()).toEqual(["big", "big", "big", "small"]);
    expect(await modelsAsked()).toEqual(["big", "small"]);
    down = false;
    expect(await modelsAsked()).toEqual(["big"]);
    down = true;
    expect(await modelsAsked()).toEqual(["big", "big", "big", "small"]);
  });

  test("that overflows does not make the client compact", async () => {
    const { ask } = await startGateway(({ model }) => ({ error: model === "big" ? "server" : "overflow" }), {
      provider: { format: "anthropic" },
      route: { fallback: ["work/small"] },
    });
    const { status, error } = await ask();
    expect(status).toBe(502);
    expect(error.message).toContain("model small");
    expect(error.message).not.toMatch(/prompt is too long/i);
  });

  test("for a background model that fails is the session's own", async () => {
    const { ask, upstream } = await startGateway(({ model }) => (model === "small" ? status(404, "Retired") : hi()), {
      route: { background: "work/small" },
    });
    expect((await ask({}, { "x-claude-code-request-class": "auxiliary" })).text).toBe("Hi");
    expect(upstream.requests.map(({ model }) => model)).toEqual(["small", "big"]);
  });
});
