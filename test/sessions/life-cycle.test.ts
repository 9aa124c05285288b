import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { conversationOf } from "../../src/contracts/conversation.ts";
import { storedEventSchema } from "../../src/contracts/events.ts";
import { titleFrom } from "../../src/sessions/messages.ts";
import { byTag, collect, lastRequest, next, occurrences, ofType, runs, silence, startWorld } from "../support/host.ts";

async function setUp(plans = {}) {
  const world = await startWorld(byTag({ hang: silence, ...plans }));
  const host = await world.openHost({ onPermission: () => true });
  return { world, host, session: await host.sessions.create({ cwd: world.project }) };
}

test("a turn streams, is stored without gaps, and ends in one result with its cost", async () => {
  const usage = { input: 1000, output: 500 };
  const { session } = await setUp({ greet: [{ thinking: "Hm.", text: "Hello there, 世界.", usage }] });
  const events = await collect(session.send("Please #greet me"));

  expect(
    ofType(events, "text_delta")
      .map(({ text }) => text)
      .join(""),
  ).toBe("Hello there, 世界.");
  expect(events.at(-1)).toMatchObject({
    type: "result",
    ok: true,
    text: "Hello there, 世界.",
    tokens: usage,
    costUsd: 0.002,
  });
  const { events: stored, hasMore } = await session.history();
  expect(stored.map(({ seq }) => seq)).toEqual(stored.map((_, index) => index + 1));
  expect(stored.map((event) => storedEventSchema.parse(event))).toEqual(stored);
  expect(ofType(stored, "text_delta")).toEqual([]);
  expect(ofType(stored, "result")).toHaveLength(1);
  expect(hasMore).toBe(false);
  expect(await session.history({ before: 4, limit: 2 })).toMatchObject({
    events: [{ seq: 2 }, { seq: 3 }],
    hasMore: true,
  });
  expect(await session.info()).toMatchObject({ title: "Please #greet me", status: "idle" });
});

test("messages sent during a turn run after it in order; a repeated id and a withdrawn message do not", async () => {
  const { world, session } = await setUp();
  const first = session.send("#hang");
  const queued = ["alpha", "bravo", "charlie"].map((text) => session.send(`word-${text}`, { messageId: text }));
  const repeat = session.send("word-alpha", { messageId: "alpha" });
  await expect.poll(() => world.provider.requests.length).toBe(1);
  expect(await session.withdraw("bravo")).toBe(true);
  expect(await session.withdraw(first.messageId)).toBe(false);
  await session.update({ title: "Renamed" });
  await session.send("x", { signal: AbortSignal.abort() }).accepted.catch(() => {});
  world.provider.requests.length = 0;
  const stopped = first.result();
  await session.interrupt();
  expect(await stopped).toMatchObject({ ok: false, outcome: "interrupted" });
  await expect.poll(() => world.provider.requests.length).toBe(1);
  await session.interrupt();
  await expect.poll(() => world.provider.requests.length).toBe(2);
  await session.interrupt();

  const results = await Promise.all([...queued, repeat].map((turn) => turn.result()));
  expect(results.map(({ turnId }) => turnId)).toEqual(["alpha", "bravo", "charlie", "alpha"]);
  const { turns, queued: left } = conversationOf((await session.history()).events);
  expect(turns.map(({ message }) => message?.text)).toEqual(["#hang", "word-alpha", "word-charlie"]);
  expect(left).toEqual([]);
  const { userText } = lastRequest(world);
  expect(["alpha", "bravo", "charlie"].map((word) => occurrences(userText, `word-${word}`))).toEqual([1, 0, 1]);
});

test("an abort signal stops its turn and its command, and the session goes on", async () => {
  const { session } = await setUp({ sleep: [runs("sleep 600")], fine: [{ text: "Fine." }] });
  const stop = new AbortController();
  const turn = session.send("#sleep", { signal: stop.signal });
  const call = await next(turn, "dialog_resolved");
  stop.abort();

  expect(call.outcome).toBe("allowed");
  const events = await collect(turn);
  expect(events.at(-1)).toMatchObject({ outcome: "interrupted" });
  expect(ofType(events, "tool_result")).toMatchObject([{ isError: true }]);
  expect(await session.send("#fine").result()).toMatchObject({ ok: true, text: "Fine." });
});

test("an interrupt straight after a send stops that message", async () => {
  const { session } = await setUp();
  const turn = session.send("#hang");
  await session.interrupt();
  expect(await turn.result()).toMatchObject({ outcome: "interrupted" });
  expect((await session.info()).status).toBe("idle");
});

test("the model changes between turns and the history goes with it", async () => {
  const { world, session } = await setUp();
  await session.send("remember-this").result();
  await session.send("and now", { model: "mock/other[1m]" }).result();

  expect(lastRequest(world)).toMatchObject({ model: "other", userText: expect.stringContaining("remember-this") });
  expect(await session.info()).toMatchObject({ model: "mock/other", useExtendedContext: true });
  await expect(session.update({ model: "deepseek/deepseek-chat" })).rejects.toThrow(
    'API key not configured for provider "deepseek"',
  );
  expect((await session.info()).model).toBe("mock/other");
});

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

test("a fork knows the turns up to its point, and the two go their own ways", async () => {
  const { world, session } = await setUp();
  await session.send("word-one", { messageId: "one" }).result();
  await session.send("word-two").result();
  const early = await session.fork({ messageId: "one" });
  const whole = await session.fork();
  const words = () => lastRequest(world).userText.match(/word-\w+/g);

  await early.send("word-early").result();
  expect(words()).toEqual(["word-one", "word-early"]);
  await session.send("word-three").result();
  expect(words()).toEqual(["word-one", "word-two", "word-three"]);
  await session.delete();
  await whole.send("word-whole").result();
  expect(words()).toEqual(["word-one", "word-two", "word-whole"]);
  const { events } = await early.history();
  expect(ofType(events, "user_message").map(({ text }) => text)).toEqual(["word-one", "word-early"]);
  expect(new Set(events.map(({ sessionId }) => sessionId))).toEqual(new Set([early.id]));
});

test("an edit goes on from before the message, again and again, back to the first", async () => {
  const { world, session } = await setUp();
  for (const id of ["one", "two", "three"]) await session.send(`word-${id}`, { messageId: id }).result();
  const words = () => lastRequest(world).userText.match(/word-\w+/g);

  await session.edit("three", "word-drei").result();
  expect(words()).toEqual(["word-one", "word-two", "word-drei"]);
  await session.edit("two", "word-zwei").result();
  expect(words()).toEqual(["word-one", "word-zwei"]);
  await expect(session.edit("three", "again").result()).rejects.toMatchObject({ code: "not_found" });
  await session.edit("one", "word-eins").result();
  expect(words()).toEqual(["word-eins"]);
  const { events } = await session.history();
  expect(conversationOf(events).turns.map(({ message }) => message?.text)).toEqual(["word-eins"]);
  expect(ofType(events, "user_message")).toHaveLength(6);

  const busy = session.send("#hang", { messageId: "busy" });
  await next(busy, "turn_started");
  await expect(session.edit("busy", "no").result()).rejects.toMatchObject({ code: "conflict" });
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

test("delete removes all that was stored for a running session, and nothing else", async () => {
  const { world, host, session } = await setUp({ write: [runs("echo kept > kept.txt")] });
  const neighbour = await host.sessions.create({ cwd: world.project });
  await neighbour.send("neighbourword").result();
  await session.send("#write doomedword").result();
  const running = session.send("#hang doomedword");
  await expect.poll(() => lastRequest(world).userText).toContain("#hang");
  const ending = running.result().catch((error) => error);
  const stream = collect(session.events());
  await session.delete();

  await ending;
  expect((await stream).at(-1)?.type).toBe("session_deleted");
  await neighbour.send("more").result();
  expect(lastRequest(world).userText).toContain("neighbourword");
  await host.close();
  const holders = readdirSync(world.root, { recursive: true, encoding: "utf8" })
    .map((name) => join(world.root, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path).includes("doomedword"));
  expect(holders).toEqual([]);
  expect(readFileSync(join(world.project, "kept.txt"), "utf8")).toBe("kept\n");
});

test("a session whose folder has moved says so, and resumes in the new one", async () => {
  const { world, session } = await setUp();
  await session.send("word-one").result();
  const moved = join(world.root, "elsewhere", "project");
  mkdirSync(join(moved, ".."));
  renameSync(world.project, moved);

  expect(await session.send("word-two").result()).toMatchObject({
    ok: false,
    text: expect.stringContaining("has moved"),
  });
  await session.update({ cwd: moved });
  expect(await session.send("word-three").result()).toMatchObject({ ok: true });
  expect(lastRequest(world).userText.match(/word-\w+/g)).toEqual(["word-one", "word-two", "word-three"]);
});

test("closing the host interrupts the turn and keeps the queue for the next host", async () => {
  const { world, host, session } = await setUp({ fine: [{ text: "Fine." }] });
  const running = session.send("#hang");
  const queued = session.send("#fine");
  await queued.accepted;
  await expect.poll(() => world.provider.requests.length).toBe(1);
  const ends = Promise.allSettled([running.result(), queued.result()]);
  await next(running, "turn_started");
  await host.close();

  expect(await ends).toMatchObject([{ value: { outcome: "interrupted" } }, { reason: { code: "closed" } }]);
  await expect(session.send("late").result()).rejects.toMatchObject({ code: "closed" });
  const reopened = await (await world.openHost()).sessions.open(session.id);
  const { lastSeq } = await reopened.info();
  expect(await next(reopened.events({ after: lastSeq }), "result")).toMatchObject({ text: "Fine." });
});

test.each([
  ["\n\n  Fix   the bug \nand more", "Fix the bug"],
  ["word ".repeat(30), `${"word ".repeat(11)}word…`],
  ["👩‍👩‍👧".repeat(70), `${"👩‍👩‍👧".repeat(60)}…`],
  [" ", undefined],
])("a title is the first line, cut at a word or a whole character (%#)", (text, title) => {
  expect(titleFrom(text)).toBe(title);
});
