import { expect, test } from "vitest";
import { ROUTE_TOKEN_HEADER } from "../../src/gateway/route.ts";
import type { ScriptedProviderOptions } from "../../src/testing/index.ts";
import type { CoreOptions } from "../../src/wiring/core.ts";
import { HELLO, KEY, readAnswer, startCore, startUpstream } from "../support/gateway.ts";

const LOGIN = "made-up-login-of-the-user";
const MODEL = "claude-sonnet-4-6";
const hi = () => ({ text: "Hi" });
const WINDOW_HEADERS = {
  "anthropic-ratelimit-unified-5h-utilization": "0.25",
  "anthropic-ratelimit-unified-5h-reset": "1800000000",
  "anthropic-ratelimit-unified-7d-utilization": "0.5",
};

async function startSubscription(script: ScriptedProviderOptions["script"], options: CoreOptions = {}) {
  const anthropic = await startUpstream(script, { format: "anthropic" });
  const other = await startUpstream(hi, { format: "anthropic" });
  const providers = { "claude-code": { baseUrl: anthropic.url }, work: other.config };
  const { core, open } = await startCore({ providers, caps: { dayUsd: 0 } }, options);
  const opened = await open({ model: `claude-code/${MODEL}[1m]`, background: "work/small", fallback: ["work/big"] });
  const askWithLogin = async (headers: Record<string, string> = {}) =>
    readAnswer(
      await fetch(`${core.gateway.url}/v1/messages`, {
        method: "POST",
        body: JSON.stringify({ ...HELLO, model: MODEL, stream: true }),
        headers: {
          [ROUTE_TOKEN_HEADER]: opened.route.token,
          authorization: `Bearer ${LOGIN}`,
          "anthropic-version": "2023-06-01",
          "anthropic-beta": "oauth-2025-04-20,claude-code-20250219",
          "user-agent": "claude-cli/2",
          ...headers,
        },
      }),
    );
  return { ...opened, core, anthropic, other, askWithLogin };
}

test("relays the login and the client's headers, without the route token, even under a cap", async () => {
  const { askWithLogin, anthropic, route, eventsOf } = await startSubscription(hi);
  expect((await askWithLogin()).text).toBe("Hi");
  const [{ headers }] = anthropic.requests;
  expect(headers).toMatchObject({ authorization: `Bearer ${LOGIN}`, "user-agent": "claude-cli/2" });
  expect(headers["anthropic-beta"]).toBe("oauth-2025-04-20,claude-code-20250219,context-1m-2025-08-07");
  expect(JSON.stringify(headers)).not.toContain(route.token);
  expect(eventsOf("usage")).toMatchObject([{ costUsd: null }]);
});

test("stores the 5-hour and 7-day windows, sends them when they change, and passes them on", async () => {
  const { askWithLogin, eventsOf, core } = await startSubscription(() => ({ text: "Hi", headers: WINDOW_HEADERS }));
  await askWithLogin();
  expect((await askWithLogin()).headers).toMatchObject(WINDOW_HEADERS);
  const windows = { fiveHour: { utilization: 0.25, resetsAt: 1_800_000_000_000 }, sevenDay: { utilization: 0.5 } };
  expect(eventsOf("quota")).toEqual([{ type: "quota", providerId: "claude-code", windows }]);
  expect(await core.store.quotas.list()).toMatchObject([{ providerId: "claude-code", windows }]);
});

test("does not retry a spent window, or fall back", async () => {
  const headers = { ...WINDOW_HEADERS, "anthropic-ratelimit-unified-status": "rejected" };
  const { askWithLogin, anthropic, other } = await startSubscription(() => ({ status: 429, headers, chunks: ["{}"] }));
  expect(await askWithLogin()).toMatchObject({ status: 429, headers: { ...headers, "x-should-retry": "false" } });
  expect([anthropic.requests.length, other.requests.length]).toEqual([1, 0]);
});

test("sends no trace of the login to another provider", async () => {
  const { askWithLogin, other } = await startSubscription(hi);
  await askWithLogin({ "x-claude-code-request-class": "auxiliary" });
  expect(other.requests).toMatchObject([{ key: KEY }]);
  expect(JSON.stringify(other.requests)).not.toMatch(new RegExp(`${LOGIN}|oauth`));
});

test("leaves an expired login for the client to renew, and keeps it nowhere", async () => {
  const logged: unknown[] = [];
  const log = (...entry: unknown[]) => void logged.push(entry);
  const { askWithLogin, core, events } = await startSubscription([{ error: "auth", message: `${LOGIN} has expired` }], {
    logger: { debug: log, info: log, warn: log, error: log },
  });
  const answer = await askWithLogin();
  expect(answer).toMatchObject({ status: 401, error: { message: expect.stringContaining("[redacted] has expired") } });
  expect(answer.headers).not.toHaveProperty("x-should-retry");
  await core.gateway.close();
  expect(JSON.stringify([answer, events, logged, await core.store.ledger.list({ limit: 9 })])).not.toContain(LOGIN);
  expect(await core.store.keys.list()).toEqual([]);
});

test("never passes a route token off as a login", async () => {
  const { ask, route, anthropic } = await startSubscription(hi);
  for (const headers of [{}, { [ROUTE_TOKEN_HEADER]: route.token, authorization: `Bearer ${route.token}` }]) {
    expect(await ask({}, headers)).toMatchObject({
      status: 403,
      error: { message: expect.stringContaining("no Claude login") },
    });
  }
  expect(anthropic.requests).toEqual([]);
});

test("asks getAccessToken for each request, in place of the client's login", async () => {
  const tokens = ["asked-as-the-route-opens", "made-up-token-1", "made-up-token-2", undefined];
  const getAccessToken = async () => (tokens.length > 0 ? tokens.shift() : Promise.reject(new Error("signed out")));
  const { ask, askWithLogin, anthropic } = await startSubscription(hi, { getAccessToken });
  await ask();
  await askWithLogin();
  await askWithLogin();
  expect(anthropic.requests.map(({ key }) => key)).toEqual(["made-up-token-1", "made-up-token-2", LOGIN]);
  expect(anthropic.requests[0].headers["anthropic-beta"]).toContain("oauth-2025-04-20");
  expect((await ask()).error.message).toBe("getAccessToken failed: signed out");
});
