import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { titleFrom } from "../../src/sessions/messages.ts";
import { createHost } from "../../src/wiring/host.ts";
import { byTag, collect, next, silence, startWorld } from "../support/host.ts";

async function setUp(plans = {}) {
  const world = await startWorld(byTag({ hang: silence, plain: [], ...plans }));
  const host = await world.openHost({ onPermission: () => true });
  return { world, host, session: await host.sessions.create({ cwd: world.project }) };
}

test("bad input is refused with its cause, and nothing is stored", async () => {
  const { world, host, session } = await setUp();
  writeFileSync(join(world.project, "file"), "");
  await expect(session.send("  ").result()).rejects.toThrow("The message is empty");
  await expect(collect(session.send("hi", { permissionMode: "yolo" }))).rejects.toThrow("permissionMode");
  await expect(host.sessions.create({ cwd: join(world.root, "nowhere") })).rejects.toThrow("does not exist");
  await expect(host.sessions.create({ cwd: join(world.project, "file") })).rejects.toThrow("is not a folder");
  await expect(host.sessions.get("nope")).rejects.toMatchObject({ code: "not_found" });
  expect((await session.history()).events.map(({ type }) => type)).toEqual(["session_created"]);
  expect(await host.sessions.list()).toHaveLength(1);
});

test("sessions are listed, archived and found", async () => {
  const { world, host, session } = await setUp({ tell: [{ text: "The quokka is asleep." }] });
  await session.send("#tell me").result();
  const other = await host.sessions.create({ cwd: world.userHome, title: "Other" });
  await other.update({ archived: true });

  const ids = async (filter) => (await host.sessions.list(filter)).map(({ sessionId }) => sessionId);
  expect(await ids({ archived: false })).toEqual([session.id]);
  expect(await ids({ cwd: `${world.userHome}/` })).toEqual([other.id]);
  expect(await host.sessions.search({ query: "QUOKKA" })).toMatchObject([{ sessionId: session.id }]);
  expect(await host.sessions.search({ query: "quokka", cwd: world.userHome })).toEqual([]);
});

test("a first message that is edited away leaves the title, search and exports, unless the user chose the title", async () => {
  const { world, host } = await setUp();
  const session = await host.sessions.create({ cwd: world.project, engine: "light" });
  await session.send("My password is narwhal", { messageId: "one" }).result();
  await session.edit("one", "Hello", { messageId: "two" }).result();
  expect(await session.info()).toMatchObject({ title: "Hello" });
  expect(await host.sessions.search({ query: "narwhal" })).toEqual([]);
  expect(await session.export("json")).not.toContain("narwhal");
  await session.update({ title: "Mine" });
  await session.edit("two", "Goodbye").result();
  expect(await session.info()).toMatchObject({ title: "Mine" });
});

test.each([
  ["\n\n  Fix   the bug \nand more", "Fix the bug"],
  ["word ".repeat(30), `${"word ".repeat(11)}word…`],
  ["👩‍👩‍👧".repeat(70), `${"👩‍👩‍👧".repeat(60)}…`],
  [" ", undefined],
])("a title is the first line, cut at a word or a whole character (%#)", (text, title) => {
  expect(titleFrom(text)).toBe(title);
});

test("closing a session tells the readers of its queue, and a message sent while it closes still runs", async () => {
  const { host, session } = await setUp();
  const running = session.send("#hang");
  await next(running, "turn_started");
  const queued = session.send("#plain queued");
  const waiting = queued.result().catch((error) => error);
  await session.close();
  expect(await running.result()).toMatchObject({ outcome: "interrupted" });
  expect(await waiting).toMatchObject({ code: "closed" });

  await host.sessions.open(session.id);
  expect(await queued.result()).toMatchObject({ ok: true });
  const closing = session.close();
  expect(await session.send("#plain late").result()).toMatchObject({ ok: true });
  await closing;
});

test("a host closes all of its parts when one of them fails to", async () => {
  const world = await startWorld(byTag({ hang: silence }));
  const host = await createHost({ home: world.home, env: world.env, keepWarm: false });
  const working = await host.sessions.create({ cwd: world.project, engine: "light" });
  await next(working.send("#hang"), "turn_started");
  const events = collect(working.events());
  const onSessionEnd = () => {
    throw new Error("The app's clean-up broke");
  };
  await host.sessions.open((await host.sessions.create({ cwd: world.project })).id, {
    providerEnv: { env: {}, isOfficialProvider: false, onSessionEnd },
  });

  await expect(host.close()).rejects.toThrow("The app's clean-up broke");
  expect((await events).at(-1)).toMatchObject({ type: "result", outcome: "interrupted" });
  await expect(fetch(host.gateway.url)).rejects.toThrow();
  await expect(host.sessions.list()).rejects.toMatchObject({ code: "closed" });
});
