import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { byTag, calls, occurrences, ofType, runs, silence, startWorld, type World } from "../support/host.ts";
import { createPostgresDatabase, queryPostgres } from "../support/postgres.ts";
import { startPostgresServer } from "../support/postgres-server.ts";
import { createSandbox } from "../support/sandbox.ts";
import { startServer, TOKEN } from "../support/server.ts";

const TAKEOVER_MS = 15_000;
const ONLY_OWNERS_WRITE = ["turn_started", "text", "tool_call", "tool_result", "usage", "permission_request", "result"];

/** The database itself notes who wrote each event, and who held the lease at that moment. */
const AUDIT = `
  create table public.audit (session_id text, seq bigint, type text, writer text, owner text);
  create function public.note() returns trigger language plpgsql as $$ begin
    insert into public.audit select new.session_id, new.seq, new.type, current_setting('application_name'), lease_owner
      from roundhouse.sessions where session_id = new.session_id;
    return new;
  end $$;
  create trigger note after insert on roundhouse.events for each row execute function public.note()`;

/** Servers with a home folder each, which share only the database, the config, the token and the project. */
function startNodes(world: World, url: string, count: number) {
  return Promise.all(
    Array.from({ length: count }, async (_, index) => {
      const name = `node-${index}`;
      const database = `${url}?application_name=${name}`;
      const machine = createSandbox({ MOCK_KEY: world.env.MOCK_KEY, ROUNDHOUSE_DATABASE_URL: database });
      machine.writeConfig(world.config);
      return { name, ...(await startServer(machine)) };
    }),
  );
}

function follow({ client }, sessionId: string) {
  const seen = [];
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  void (async () => {
    for await (const event of client.events({ sessionId, signal: stop.signal })) if (event.seq) seen.push(event);
  })();
  const resultOf = (turnId: string) => ofType(seen, "result").find((result) => result.turnId === turnId);
  return { sessionId, seen, resultOf };
}

test("three nodes under load lose nothing when one is killed, one paused and Postgres crashes", {
  timeout: 300_000,
}, async (context) => {
  const postgres = await startPostgresServer(context);
  let answerStale = () => {};
  const stale = new Promise((resolve) => {
    answerStale = () => resolve(calls("Write", { file_path: "stale.txt", content: "written by a fenced node" }));
  });
  const world = await startWorld(
    byTag({
      chat: () => ({ text: "A reply in several pieces.", paceMs: 10 }),
      hang: silence,
      stale: () => stale,
      approve: [runs("echo ran >> log.txt")],
    }),
  );
  const nodes = await startNodes(world, postgres.url, 3);
  const [killed, paused, survivor] = nodes;
  await queryPostgres(postgres.url, AUDIT);
  async function createOn(node, engine: string) {
    const settings = { cwd: world.project, engine, permissionMode: "acceptEdits" };
    return follow(survivor, (await node.client.call("agent:createSession", settings)).sessionId);
  }
  const acknowledged = new Map<string, string[]>();
  /** As a client behind a load balancer does: the same message to node after node, until one answers. */
  async function send(sessionId: string, tag: string, messageId: string, firstNode: number) {
    for (let at = firstNode; ; at++) {
      const sent = nodes[at % 3].client.call("agent:send", { sessionId, messageId, text: `#${tag} word-${messageId}` });
      if (
        await Promise.race([
          sent.catch(() => sleep(50)),
          sleep(at === firstNode && tag !== "chat" ? 60_000 : 1500, undefined, { ref: false }),
        ])
      )
        break;
    }
    acknowledged.set(sessionId, [...(acknowledged.get(sessionId) ?? []), messageId]);
  }

  const busy = await Promise.all(
    ["claude-sdk", ...Array(6).fill("light")].map((engine, at) => createOn(nodes[at % 3], engine)),
  );
  let loaded = true;
  onTestFinished(() => {
    loaded = false;
  });
  const load = busy.map(async ({ sessionId, resultOf }, index) => {
    for (let round = 0; loaded; round++) {
      await send(sessionId, "chat", `m${round}`, index + Math.floor(round / 3));
      while (loaded && !resultOf(`m${round}`)) await sleep(100);
      await sleep(200);
    }
  });
  const turnsSoFar = () => busy.map(({ seen }) => ofType(seen, "result").filter(({ ok }) => ok).length);
  async function everySessionGoesOn() {
    const before = turnsSoFar();
    await expect.poll(() => turnsSoFar().every((count, at) => count > before[at])).toBe(true);
  }
  await everySessionGoesOn();

  // Killed, with a turn waiting on the model and another on a person.
  const [hanging, asking] = await Promise.all([createOn(killed, "light"), createOn(killed, "claude-sdk")]);
  await Promise.all([send(hanging.sessionId, "hang", "struck", 0), send(asking.sessionId, "approve", "struck", 0)]);
  await expect.poll(() => ofType(asking.seen, "permission_request")).toHaveLength(1);
  killed.child.kill("SIGKILL");
  const killedAt = Date.now();
  await expect.poll(() => hanging.resultOf("struck")).toMatchObject({ outcome: "interrupted" });
  expect(hanging.resultOf("struck").at - killedAt).toBeLessThan(TAKEOVER_MS);
  const [{ requestId }] = (await paused.client.call("agent:listDialogs", {})).dialogs;
  await paused.client.call("agent:respondPermission", { requestId, behavior: "allow" });
  await expect(survivor.client.call("agent:respondPermission", { requestId, behavior: "allow" })).rejects.toThrow(
    "no longer open",
  );
  await expect.poll(() => ofType(asking.seen, "result").at(-1)).toMatchObject({ ok: true });
  expect(readFileSync(join(world.project, "log.txt"), "utf8")).toBe("ran\n");
  await everySessionGoesOn();

  // Paused past its lease. It wakes to a reply that tells its agents to write a file.
  const frozen = await Promise.all([createOn(paused, "claude-sdk"), createOn(paused, "light")]);
  for (const { sessionId } of frozen) await send(sessionId, "stale", "struck", 1);
  await expect
    .poll(() => world.provider.requests.filter(({ userText }) => userText.includes("#stale")))
    .toHaveLength(2);
  paused.child.kill("SIGSTOP");
  const pausedAt = Date.now();
  answerStale();
  for (const { resultOf } of frozen) {
    await expect.poll(() => resultOf("struck")).toMatchObject({ outcome: "interrupted" });
    expect(resultOf("struck").at - pausedAt).toBeLessThan(TAKEOVER_MS);
  }
  await everySessionGoesOn();
  paused.child.kill("SIGCONT");
  await everySessionGoesOn();

  const ready = async () => (await fetch(`${survivor.url}/ready`)).status;
  await postgres.crash();
  expect(await ready()).toBe(503);
  await postgres.start();
  await expect.poll(ready).toBe(200);
  await everySessionGoesOn();
  loaded = false;
  await Promise.all(load);

  for (const [index, { sessionId, seen, resultOf }] of [...busy, hanging, asking, ...frozen].entries()) {
    await send(sessionId, "chat", `last${index}`, 1 + (index % 2));
    await expect.poll(() => resultOf(`last${index}`)).toMatchObject({ ok: true });
    const { events } = await paused.client.call("agent:getEvents", { sessionId, limit: 5000 });
    const sent = acknowledged.get(sessionId);
    expect(seen).toEqual(events);
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, at) => at + 1));
    expect(ofType(events, "user_message").map(({ messageId }) => messageId)).toEqual(sent);
    const told = world.provider.requests.findLast(({ userText }) => userText.includes(`word-last${index}`)).userText;
    expect(told.match(/(?<=word-)\w+/g)).toEqual(sent);
    const marks = events.filter(({ type }) => type === "turn_started" || type === "result").map(({ turnId }) => turnId);
    expect(marks).toEqual(ofType(events, "turn_started").flatMap(({ turnId }) => [turnId, turnId]));
  }
  expect(frozen.flatMap(({ seen }) => ofType(seen, "tool_call"))).toEqual([]);
  expect(existsSync(join(world.project, "stale.txt"))).toBe(false);
  const writes = (await queryPostgres(postgres.url, "select * from audit")).filter(({ type }) =>
    ONLY_OWNERS_WRITE.includes(type),
  );
  const pidOf = (writer: string) => nodes.find(({ name }) => name === writer).child.pid;
  expect(writes.filter(({ writer, owner }) => !owner.includes(` ${pidOf(writer)} `))).toEqual([]);
  expect(new Set(writes.map(({ writer }) => writer)).size).toBe(3);
  expect(world.provider.rejections).toEqual([]);
});

test("nodes share key cooldowns, spending caps and interrupts, and each counts its own work", async (context) => {
  const usage = { input: 1_000_000, output: 0 };
  const world = await startWorld(
    byTag({
      hang: silence,
      limited: ({ key }) =>
        key === "another-made-up-key" ? { error: "rate_limit", retryAfterSeconds: 600 } : { text: "Fine." },
      spend: [{ text: "Spent.", usage }],
    }),
    { caps: { dayUsd: 1 } },
  );
  Object.assign(world.config.providers.mock, {
    apiKey: undefined,
    keys: [{ key: "another-made-up-key", weight: 9 }, { key: "$MOCK_KEY" }],
  });
  const [one, two] = await startNodes(world, await createPostgresDatabase(context), 2);
  async function start(node, text: string) {
    const { sessionId } = await node.client.call("agent:createSession", { cwd: world.project, engine: "light" });
    await node.client.call("agent:send", { sessionId, text, messageId: "m" });
    const { resultOf } = follow(node === one ? two : one, sessionId);
    return { sessionId, result: () => expect.poll(() => resultOf("m")) };
  }

  await (await start(one, "#limited")).result().toMatchObject({ ok: true });
  const { sessionId, result } = await start(one, "#hang");
  await expect.poll(() => world.provider.requests).toHaveLength(3);
  await two.client.call("agent:interrupt", { sessionId });
  await result().toMatchObject({ outcome: "interrupted" });
  await (await start(two, "#limited")).result().toMatchObject({ ok: true });
  expect(occurrences(world.provider.requests.map(({ key }) => key).join(), "another")).toBe(1);

  await (await start(one, "#spend")).result().toMatchObject({ ok: true });
  await expect.poll(async () => (await two.client.call("usage:totals", {})).costUsd).toBeGreaterThan(1);
  await (await start(two, "#spend")).result().toMatchObject({ error: { code: "spending_cap" } });

  expect((await fetch(`${two.url}/metrics`)).status).toBe(401);
  const metrics = await (await fetch(`${two.url}/metrics`, { headers: { authorization: `Bearer ${TOKEN}` } })).text();
  expect(metrics.match(/^roundhouse_turns_total.*/gm)).toEqual([
    'roundhouse_turns_total{outcome="completed"} 1',
    'roundhouse_turns_total{outcome="failed"} 1',
  ]);
});
