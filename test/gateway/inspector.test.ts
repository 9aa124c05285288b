import { describe, expect, test } from "vitest";
import { newSession, onBothDatabases, open, owned } from "../store/support.ts";
import { KEY, type startCore, startGateway, startUpstream } from "../support/gateway.ts";

const hi = () => ({ text: "Hi" });
const route = { sessionId: "s1" };
const marker = { cache_control: { type: "ephemeral" } };
const say = (...texts: string[]) => texts.map((content, at) => ({ role: at % 2 ? "assistant" : "user", content }));

async function rowsOf({ core }: Awaited<ReturnType<typeof startCore>>) {
  await core.gateway.close();
  return (await core.store.ledger.list({ limit: 99 })).toReversed();
}

test("a row lists each retry with its reason and wait, a move to a fallback among them", async () => {
  const spare = await startUpstream(hi);
  const gateway = await startGateway([{ error: "server", message: `Down for ${KEY}` }, { error: "quota" }], {
    config: { providers: { spare: spare.config } },
    route: { fallback: ["spare/big"] },
    retryPolicy: { backoffMs: () => 7 },
  });
  await gateway.ask();
  expect((await rowsOf(gateway)).map(({ retries }) => retries)).toEqual([
    [
      { reason: expect.stringContaining("Down for [redacted]"), waitMs: 7 },
      { reason: expect.stringContaining("quota is spent"), waitMs: 0 },
    ],
  ]);
});

describe("the cached prefix", () => {
  test("is intact as messages are added and cache markers move, and names the first part that changed", async () => {
    const gateway = await startGateway(hi, { route });
    const tools = [{ name: "Read", input_schema: { type: "object" } }];
    for (const body of [
      { messages: [{ role: "user", content: [{ type: "text", text: "a", ...marker }] }] },
      { messages: say("a", "b", "c") },
      { messages: say("a", "B", "c", "d", "e") },
      { messages: say("a") },
      { system: "New" },
      { system: "Newer", tools },
      { system: "Newer", tools, model: "small" },
    ]) {
      await gateway.ask(body);
    }
    expect((await rowsOf(gateway)).map(({ prefix }) => prefix)).toEqual([
      null,
      { broke: false },
      { broke: true, at: "message", message: 2 },
      { broke: false },
      { broke: true, at: "system" },
      { broke: true, at: "tools" },
      { broke: true, at: "model" },
    ]);
  });

  test("follows a session across routes, apart from its subagents, background requests and refusals", async () => {
    const gateway = await startGateway(({ userText }) => (userText === "bad" ? { error: "invalid_request" } : hi()), {
      route,
    });
    await gateway.ask({ messages: say("a") });
    await gateway.ask({ messages: say("sub") }, { "x-claude-code-agent-id": "1" });
    await gateway.ask({ messages: say("title") }, { "x-claude-code-request-class": "auxiliary" });
    await gateway.ask({ messages: say("bad") });
    await (await gateway.open(route)).ask({ messages: say("a", "b", "c") });
    expect((await rowsOf(gateway)).map(({ prefix }) => prefix?.broke)).toEqual([
      undefined,
      undefined,
      undefined,
      true,
      false,
    ]);
  });
});

describe("bodies", () => {
  test("are kept only while switched on, without keys or the route's token, and cut when long", async () => {
    const gateway = await startGateway(({ userText }) => ({ text: userText, deltaSize: 10_000 }), { route });
    const { store, config } = gateway.core;
    await store.sessions.create({ session: newSession("s1"), events: [] });
    await gateway.ask();
    config.edit([{ path: ["inspector", "keepBodies"], value: true }]);
    await gateway.ask({ messages: say(`Keys: ${KEY} ${gateway.route.token}`) });
    await gateway.ask({ messages: say(`First ${"word ".repeat(130_000)}last`) });

    const [off, ...rows] = await rowsOf(gateway);
    const [short, long] = await Promise.all(rows.map(({ bodiesId }) => store.requestBodies.get(bodiesId ?? "")));
    expect(off.bodiesId).toBeNull();
    expect(JSON.parse(short?.request ?? "").messages).toEqual(say("Keys: [redacted] [redacted]"));
    expect(short?.reply).toContain("Keys: [redacted] [redacted]");
    expect(long?.request).toMatch(/First .*\[… cut …\].*last/s);
    expect(Math.max(long?.request.length ?? 0, long?.reply.length ?? 0)).toBeLessThan(525_000);
  });

  onBothDatabases((place) => {
    test("are limited to the newest 200, and go with their session", async (context) => {
      const store = await open(await place(context));
      const bodies = { request: "{}", reply: "\0" };
      await owned(store, "s");
      for (let id = 0; id <= 200; id++) await store.requestBodies.add("s", `${id}`, bodies);
      await store.requestBodies.add("unknown", "stray", bodies);
      const kept = await Promise.all(["0", "1", "stray"].map((id) => store.requestBodies.get(id)));
      expect(kept).toEqual([undefined, bodies, undefined]);
      await store.sessions.delete("s");
      expect(await store.requestBodies.get("200")).toBeUndefined();
    });
  });
});
