import { appendFileSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { runSessionStoreConformance } from "@anthropic-ai/claude-agent-sdk/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { mergeThread } from "../../src/engines/claude-sdk/transcript/merge.ts";
import { Mirror } from "../../src/engines/claude-sdk/transcript/mirror.ts";
import { createSessionStore, encodeProjectPath, hasResumableSdkJsonl } from "../../src/index.ts";
import { openCore } from "../../src/wiring/core.ts";
import { byTag, lastRequest, startWorld } from "../support/host.ts";
import { createPostgresDatabase } from "../support/postgres.ts";
import { tempFolder } from "../support/sandbox.ts";

/** A session with two finished turns and no live agent. */
async function setUp(folder = "") {
  const world = await startWorld(byTag({}));
  const cwd = join(world.project, folder);
  mkdirSync(cwd, { recursive: true });
  const host = await world.openHost();
  const session = await host.sessions.create({ cwd });
  for (const word of ["one", "two"]) await session.send(`word-${word}`).result();
  await session.close();
  const { store, close } = await openCore({ home: world.home, env: world.env });
  onTestFinished(close);
  const { conversationId } = await store.sessions.get(session.id);
  const key = { scope: session.id, conversationId, subpath: "" };
  const deleteFiles = () => rmSync(join(world.userHome, ".claude", "projects"), { recursive: true, force: true });
  async function wordsAfter(word: string) {
    expect(await session.send(`word-${word}`).result()).toMatchObject({ ok: true });
    await session.close();
    return lastRequest(world).userText.match(/(?<=word-)\w+/g);
  }
  return { world, session, transcripts: store.transcripts, key, deleteFiles, wordsAfter };
}

test.each([0, 4])(
  "a store with only %i entries does not hide a fuller file, on this resume or the next",
  async (kept) => {
    const { world, transcripts, key, deleteFiles, wordsAfter } = await setUp();
    await transcripts.replace(key, (await transcripts.load(key)).slice(0, kept));
    expect(await hasResumableSdkJsonl(world.project, key.conversationId, world.env)).toBe(true);
    appendFileSync(
      join(world.userHome, ".claude/projects", encodeProjectPath(world.project), `${key.conversationId}.jsonl`),
      '{"torn',
    );
    expect(await wordsAfter("three")).toEqual(["one", "two", "three"]);
    deleteFiles();
    expect(await hasResumableSdkJsonl(world.project, key.conversationId, world.env)).toBe(false);
    expect(await wordsAfter("four")).toEqual(["one", "two", "three", "four"]);
    expect(lastRequest(world).userText).not.toContain("restored from its log");
  },
);

test("with both copies gone, a new conversation is given the chat so far, once", async () => {
  const { world, transcripts, key, deleteFiles, wordsAfter } = await setUp();
  await transcripts.delete(key);
  deleteFiles();
  expect(await wordsAfter("three")).toEqual(["one", "two", "three"]);
  expect(lastRequest(world).userText).toContain("Assistant: Done.");
  expect(await wordsAfter("four")).toEqual(["one", "two", "three", "four"]);
});

test("a project with a long path in another script resumes from the store", async () => {
  const { deleteFiles, wordsAfter } = await setUp(`проект 日本/${"deep/".repeat(50)}`);
  deleteFiles();
  expect(await wordsAfter("three")).toEqual(["one", "two", "three"]);
});

test("batches that the store refused are made up for by the end of their turn", async () => {
  const { session, deleteFiles, wordsAfter } = await setUp();
  const open = Mirror.prototype.open;
  const failing = vi.spyOn(Mirror.prototype, "open").mockImplementationOnce(async function () {
    const options = await open.call(this);
    return { ...options, sessionStore: { ...options.sessionStore, append: () => Promise.reject(new Error("busy")) } };
  });
  onTestFinished(() => failing.mockRestore());
  await session.send("word-three").result();
  deleteFiles();
  await session.close();
  deleteFiles();
  expect(await wordsAfter("four")).toEqual(["one", "two", "three", "four"]);
});

test("merging keeps what either copy has, but not what a dying agent added to a turn long past", () => {
  const entry = (uuid: string, parentUuid: string | null, type = "assistant") => ({ type, uuid, parentUuid });
  const [a, b, c, d] = [entry("a", null, "user"), entry("b", "a"), entry("c", "b", "user"), entry("d", "c")];
  const stored = [a, b, c, d];
  expect(mergeThread(stored, [a, b])).toBe(stored);
  expect(mergeThread([a, d], [a, b, c])).toEqual(stored);
  expect(mergeThread([a, b, c], stored)).toEqual(stored);
  expect(mergeThread(stored, [...stored, entry("late", "b"), entry("later", "late")])).toBe(stored);
});

describe.each(["SQLite", "Postgres"])("the SDK's conformance suite on %s", (database) => {
  let env = {};
  async function makeStore() {
    const store = await createSessionStore({ home: tempFolder(), env });
    onTestFinished(() => store.close());
    return store;
  }
  const onDatabase = (name: string, run: () => Promise<void>) =>
    test(name, async (context) => {
      env = database === "Postgres" ? { ROUNDHOUSE_DATABASE_URL: await createPostgresDatabase(context) } : {};
      await expect(run()).resolves.toBeUndefined();
    });
  runSessionStoreConformance(makeStore, { test: onDatabase });

  onDatabase("it counts a session's entries", async () => {
    const store = await makeStore();
    const key = { projectKey: "project", sessionId: "session" };
    await store.append(key, [{ type: "user", uuid: "1" }, { type: "user", uuid: "1" }, { type: "note" }]);
    expect(await store.count(key)).toBe(2);
  });
});
