import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { byTag, calls, lastRequest, next, ofType, runs, silence, startWorld } from "../support/host.ts";
import { agentsOf, descendantsOf, isAlive, procFolder } from "../support/processes.ts";
import { need } from "../support/requirements.ts";

beforeEach((context) => void need(context, procFolder, "Linux's /proc"));

const script = byTag({
  hang: silence,
  touch: [runs("touch file")],
  background: [calls("Bash", { command: "until [ -e go ]; do sleep 0.05; done", run_in_background: true })],
});

test("one subprocess serves turn after turn, closes when idle, and comes back on demand", async () => {
  const world = await startWorld(script);
  const host = await world.openHost();
  const session = await host.sessions.create({ cwd: world.project });
  expect(agentsOf()).toEqual([]);
  await session.send("word-one").result();
  const first = agentsOf();
  host.config.edit([{ path: ["sessions", "idleTimeout"], value: 0.5 }]);
  await session.send("word-two").result();
  expect(agentsOf()).toEqual(first);
  expect(first).toHaveLength(1);

  await expect.poll(agentsOf).toEqual([]);
  await session.send("word-three").result();
  expect(lastRequest(world).userText.match(/word-\w+/g)).toEqual(["word-one", "word-two", "word-three"]);
});

test("at the cap a session queues behind a busy one, evicts an idle one, and passes one that waits", async () => {
  const world = await startWorld(script, { sessions: { maxLive: 1 } });
  const host = await world.openHost();
  host.dialogs.attend();
  const [busy, waiting, third] = await Promise.all([1, 2, 3].map(() => host.sessions.create({ cwd: world.project })));
  busy.send("#hang");
  await expect.poll(() => world.provider.requests.length).toBe(1);
  const queued = waiting.send("#touch");
  await queued.accepted;
  await busy.send("Queued too", { messageId: "extra" }).accepted;
  await busy.withdraw("extra");
  expect((await waiting.info()).status).toBe("queued");
  expect(agentsOf()).toHaveLength(1);

  await busy.interrupt();
  const { requestId } = await next(queued, "permission_request");
  expect(await third.send("Passing by").result()).toMatchObject({ ok: true });
  await host.dialogs.respondPermission(requestId, { behavior: "allow" });
  expect(await queued.result()).toMatchObject({ ok: true });
  await expect.poll(agentsOf).toHaveLength(1);
});

test("background work is not idleness, and its end is a turn of its own", async () => {
  const world = await startWorld(script, { sessions: { idleTimeout: 0.05 } });
  const host = await world.openHost({ onPermission: () => true });
  const [working, idle] = await Promise.all([1, 2].map(() => host.sessions.create({ cwd: world.project })));
  const { seq } = await working.send("#background").result();
  const alone = agentsOf();
  await idle.send("Hello").result();
  await expect.poll(agentsOf).toEqual(alone);

  writeFileSync(join(world.project, "go"), "");
  expect(await next(working.events({ after: seq }), "result")).toMatchObject({ ok: true });
  const { events } = await working.history();
  expect(ofType(events, "turn_started").map(({ cause }) => cause)).toEqual(["message", "background"]);
  expect(ofType(events, "task_finished")).toMatchObject([{ status: "completed" }]);
  await expect.poll(agentsOf).toEqual([]);
});

test("a session deleted by another host leaves no transcript file behind its dying agent", async () => {
  const world = await startWorld(script);
  const [owner, other] = [await world.openHost(), await world.openHost()];
  const session = await owner.sessions.create({ cwd: world.project });
  session.send("#hang");
  await expect.poll(() => world.provider.requests.length).toBe(1);
  await (await other.sessions.get(session.id)).delete();
  await owner.close();
  const files = readdirSync(join(world.userHome, ".claude", "projects"), { recursive: true, encoding: "utf8" });
  expect(files.filter((name) => name.endsWith(".jsonl"))).toEqual([]);
});

test("an interrupt between turns stops background commands, and a deleted session has no events to wait for", async () => {
  const world = await startWorld(script);
  const session = await (await world.openHost({ onPermission: () => true })).sessions.create({ cwd: world.project });
  await session.send("#background").result();
  const running = descendantsOf(agentsOf()[0]).map(({ pid }) => pid);
  await session.interrupt();
  expect(ofType((await session.history()).events, "task_finished")).toMatchObject([{ status: "stopped" }]);
  expect(running).not.toEqual([]);
  await expect.poll(() => running.filter(isAlive)).toEqual([]);

  await session.delete();
  await expect(session.events().next()).rejects.toMatchObject({ code: "not_found" });
});
