import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { conversationOf } from "../../src/contracts/conversation.ts";
import { encodeProjectPath } from "../../src/engines/claude-sdk/transcript/files.ts";
import type { Session } from "../../src/sessions/session.ts";
import { chatInClaudeCode } from "../support/claude-code.ts";
import { byTag, calls, lastRequest, occurrences, ofType, runs, startWorld, type World } from "../support/host.ts";

const subagent = { description: "Look", prompt: "#sub", subagent_type: "general-purpose", run_in_background: false };
const tagged = byTag({
  work: [
    {
      thinking: "Let me see.",
      text: "Looking.",
      toolCalls: [...runs("echo apple").toolCalls, ...calls("Agent", subagent).toolCalls],
    },
    { text: "Found the fruit." },
  ],
  sub: [runs("echo banana"), { text: "Subagent done." }],
  other: [],
  fail: [{ error: "invalid_request", message: "Refused." }],
  touch: [runs("touch made.txt")],
  markup: [{ text: '<img src="x">\n```js\nopen', ...runs("echo '```'") }, { text: "See:\n```html\n<b>\n```" }],
});
const script: typeof tagged = (request, signal) =>
  /<summary>/.test(request.userText) ? { text: "<summary>Fruit was found.</summary>" } : tagged(request, signal);

const projects = (world: World) => join(world.userHome, ".claude", "projects");
const fileOf = (world: World, id: string) => join(projects(world), encodeProjectPath(world.project), `${id}.jsonl`);
const heard = (world: World) => JSON.stringify(lastRequest(world).messages);
const eventsOf = async (session: Session) => (await session.history({ limit: 5000 })).events;
const turnsOf = async (session: Session) =>
  conversationOf(await eventsOf(session)).turns.map(({ message, result }) => [message?.text, result?.outcome]);

function filesUnder(folder: string) {
  const paths = (readdirSync(folder, { recursive: true }) as string[]).map((name) => join(folder, name));
  return Object.fromEntries(
    paths.filter((path) => statSync(path).isFile()).map((path) => [path, readFileSync(path, "utf8")]),
  );
}

describe("a JSON export", () => {
  test("comes back on another machine with its history, and the model goes on, also from an earlier message", async () => {
    const [here, there] = [await startWorld(script), await startWorld(script)];
    const source = await (await here.openHost()).sessions.create({
      cwd: here.project,
      permissionMode: "bypassPermissions",
    });
    await source.send("#work 果物 🍎").result();
    await source.send("#touch second", { messageId: "second" }).result();
    const text = await source.export("json");
    expect(text).not.toContain("made-up-provider-key");

    const copy = await (await there.openHost()).sessions.import(text, { cwd: there.project });
    const said = async (session: Session) =>
      (await eventsOf(session))
        .filter(({ type }) => !type.startsWith("session_"))
        .map(({ seq, sessionId, ...rest }) => rest);
    expect(await said(copy)).toEqual(await said(source));
    expect(await copy.info()).toMatchObject({ title: "#work 果物 🍎", permissionMode: "default", status: "idle" });

    await copy.send("#touch third").result();
    expect(existsSync(join(there.project, "made.txt"))).toBe(false);
    expect(lastRequest(there).messages.flatMap(({ toolResults }) => toolResults)[0].text).toBe("apple");
    await copy.edit("second", "#other way").result();
    expect(heard(there)).toContain("Found the fruit.");
    expect(heard(there)).not.toMatch(/#touch second|restored from its log/);
    expect(there.provider.rejections).toEqual([]);
  });

  test("is read as editors save it, and refused with the cause where it is damaged", async () => {
    const world = await startWorld(script);
    const { sessions } = await world.openHost();
    const source = await sessions.create({ cwd: world.project });
    await source.send("Привет").result();
    const text = await source.export("json");
    const file = JSON.parse(text);

    for (const saved of [
      `\uFEFF${text}`,
      text.replaceAll("\n", "\r\n"),
      text.replace(/\n}\n$/, ",\n}"),
      JSON.stringify(file),
    ]) {
      expect(await turnsOf(await sessions.import(saved))).toEqual([["Привет", "completed"]]);
    }
    const changed = (changes: object) => JSON.stringify({ ...file, ...changes });
    const refused: [string, RegExp][] = [
      ["\n", /is empty/],
      [await source.export("markdown"), /Markdown cannot be imported/],
      [Buffer.from(`\uFEFF${text}`, "utf16le").toString(), /UTF-16/],
      [text.slice(0, text.length / 2), /cut short at line \d+/],
      ["[".repeat(100_000), /nested too deeply/],
      [changed({ version: file.version + 1 }), /newer Roundhouse/],
      [changed({ events: [{ type: "text" }] }), /events\.0/],
      [changed({ events: [...file.events, ...file.events] }), /there twice/],
      [changed({ events: file.events.slice(1) }), /has no message/],
      [changed({ session: { ...file.session, cwd: join(world.root, "gone") } }), /does not exist\n.*-C/],
    ];
    for (const [bad, cause] of refused) await expect(sessions.import(bad)).rejects.toThrow(cause);
    expect(await sessions.list()).toHaveLength(5);
  });

  test("can set no mode and name no place to write to", async () => {
    const world = await startWorld(script);
    const { sessions } = await world.openHost();
    const source = await sessions.create({ cwd: world.project });
    await source.send("Hello").result();
    const file = JSON.parse(await source.export("json"));
    const elsewhere = join(world.root, "elsewhere");
    mkdirSync(elsewhere);
    const [main] = file.transcripts;
    Object.assign(file.session, { permissionMode: "bypassPermissions", conversationId: "../elsewhere" });
    for (const entry of main.entries)
      Object.assign(entry, { slug: "../elsewhere", permissionMode: "bypassPermissions" });
    main.entries.push(
      { type: "permission-mode", permissionMode: "bypassPermissions" },
      { type: "worktree-state", worktreeSession: { worktreePath: elsewhere } },
    );
    file.transcripts.push({ subpath: "../../../../../elsewhere/x", entries: main.entries });

    const copy = await sessions.import(JSON.stringify(file));
    expect(await copy.send("#touch").result()).toMatchObject({ ok: true });
    expect([readdirSync(elsewhere), readdirSync(world.project)]).toEqual([[], []]);
    expect(JSON.stringify(filesUnder(projects(world)))).not.toContain("/elsewhere");
    expect(heard(world)).toContain("Hello");
  });
});

test("Markdown keeps everyone's text from becoming markup", async () => {
  const world = await startWorld(script);
  const session = await (await world.openHost()).sessions.create({
    cwd: world.project,
    permissionMode: "bypassPermissions",
  });
  await session.send("<b>#markup</b>").result();
  const markdown = await session.export("markdown");
  expect(markdown).toContain("# \\<b\\>#markup\\</b\\>\n");
  expect(markdown).toContain("## User\n\n```text\n<b>#markup</b>\n```\n\n## Agent");
  expect(markdown).toContain('````markdown\n<img src="x">\n```js\nopen\n````\n\n**Bash**');
  expect(markdown).toContain("Result:\n\n````text\n```\n````\n\nSee:\n```html\n<b>\n```\n");
});

describe("a Claude Code session", () => {
  test("is copied with its calls and subagents, goes on, and outlives the copy untouched", async () => {
    const world = await startWorld(script);
    const id = await chatInClaudeCode(world, ["#work 果物", "#fail now"]);
    // On a resume, Claude Code alone is refused once for its bound thinking, and recovers.
    world.provider.rejections.splice(0);
    const original = filesUnder(projects(world));
    const { sessions } = await world.openHost();
    const listed = [{ id, title: "#work 果物", cwd: world.project, bytes: statSync(fileOf(world, id)).size }];
    expect(await sessions.listClaudeCode({ cwd: world.project })).toMatchObject(listed);
    expect(await sessions.listClaudeCode({ cwd: world.root })).toEqual([]);

    const copy = await sessions.importClaudeCode(id);
    expect(await copy.info()).toMatchObject({ cwd: world.project, model: "mock/big", permissionMode: "default" });
    expect(await turnsOf(copy)).toEqual([
      ["#work 果物", "completed"],
      ["#fail now", "failed"],
    ]);
    const events = await eventsOf(copy);
    const [, agent, nested] = ofType(events, "tool_call");
    expect(nested).toMatchObject({ input: { command: "echo banana" }, parentToolUseId: agent.toolUseId });
    expect(ofType(events, "tool_result").map(({ isError }) => isError)).toEqual([false, false, false]);
    expect(ofType(events, "text").map(({ text }) => text)).toEqual(["Looking.", "Subagent done.", "Found the fruit."]);
    expect(await sessions.search({ query: "Found fruit" })).toMatchObject([{ sessionId: copy.id }]);

    expect(await copy.send("#other").result()).toMatchObject({ ok: true });
    expect(["Found the fruit.", "#fail now"].map((text) => occurrences(heard(world), text))).toEqual([1, 1]);
    expect(world.provider.rejections).toEqual([]);

    const ours = readdirSync(join(fileOf(world, id), "..")).find(
      (name) => name.endsWith(".jsonl") && !name.includes(id),
    );
    expect(await sessions.listClaudeCode()).toMatchObject(listed);
    for (const other of [String(ours).slice(0, 36), "../x"]) {
      await expect(sessions.importClaudeCode(other)).rejects.toThrow("There is no Claude Code session");
    }
    await copy.delete();
    expect(filesUnder(projects(world))).toEqual(original);
  });

  test("shows its last branch, commands and compaction, from a file with a mark, CRLF, trailing commas and a torn line", async () => {
    const world = await startWorld(script);
    const id = await chatInClaudeCode(world, ["First", "A wrong turn"]);
    const lines = readFileSync(fileOf(world, id), "utf8").trim().split("\n");
    const resumeSessionAt = lines.map((line) => JSON.parse(line)).find(({ type }) => type === "assistant").uuid;
    await chatInClaudeCode(world, ["Second", "/compact", "Third"], { resume: id, resumeSessionAt });
    const text = `\uFEFF${readFileSync(fileOf(world, id), "utf8").replaceAll("}\n", ",}\r\n")}{"type":"assis`;
    rmSync(projects(world), { recursive: true });

    const copy = await (await world.openHost()).sessions.import(text);
    expect(await turnsOf(copy)).toEqual(["First", "Second", "/compact", "Third"].map((each) => [each, "completed"]));
    const events = await eventsOf(copy);
    expect(ofType(events, "compaction")).toMatchObject([{ trigger: "manual" }]);
    expect(ofType(events, "notice")).toMatchObject([{ code: "import_incomplete" }]);
    await copy.send("Fourth").result();
    expect(heard(world)).toMatch(/Fruit was found.*Third.*Fourth/);
  });
});
