import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { routingNotices } from "../../src/engines/routing-notices.ts";
import { startCli } from "../support/cli.ts";
import {
  byTag,
  calls,
  collect,
  lastRequest,
  MODEL,
  next,
  ofType,
  runs,
  silence,
  startWorld,
  toolsNamedIn,
} from "../support/host.ts";
import { writeFiles } from "../support/sandbox.ts";

const delegate = (prompt: string) => calls("Agent", { description: "Helps", prompt, subagent_type: "general-purpose" });
const base64 = (text: string | Buffer) => Buffer.from(text).toString("base64");

async function setUp(plans = {}, options = {}) {
  const world = await startWorld(byTag({ plain: [], ...plans }));
  const host = await world.openHost({ onPermission: () => true });
  return { world, host, create: (more = options) => host.sessions.create({ cwd: world.project, ...more }) };
}

test.each(["anthropic", "openai-chat"] as const)(
  "%s: a turn reads, edits, runs and delegates, and another process resumes it without the SDK's files",
  async (format) => {
    const { world } = await setUp({
      work: [
        calls("Read", { file_path: "a.txt" }),
        calls("Edit", { file_path: "a.txt", old_string: "old", new_string: "new" }),
        runs("cp a.txt b.txt"),
        delegate("#copy"),
      ],
      copy: [runs("cp b.txt c.txt")],
    });
    const mock = { ...world.config.providers.mock, format, baseUrl: world.provider.baseUrl(format) };
    world.writeConfig({ ...world.config, providers: { mock } });
    writeFiles(world.project, { "a.txt": "old text", "CLAUDE.md": "project-memory" });
    writeFiles(join(world.userHome, ".claude"), {
      "CLAUDE.md": "user-memory",
      "skills/brew/SKILL.md": "---\nname: brew\ndescription: Brews tea\n---\nsteep-for-three-minutes",
    });
    const host = await world.openHost({ onPermission: () => true });
    const session = await host.sessions.create({ cwd: world.project });
    const events = await collect(session.send("#work"));

    expect(readFileSync(join(world.project, "c.txt"), "utf8")).toBe("new text");
    expect(ofType(events, "result")).toMatchObject([{ ok: true }]);
    const [agentCall, nested] = ofType(events, "tool_call").slice(3);
    expect(nested).toMatchObject({ toolName: "Bash", parentToolUseId: agentCall.toolUseId });
    expect(ofType(events, "task_started")).toMatchObject([{ kind: "subagent", toolUseId: agentCall.toolUseId }]);
    expect(ofType(events, "task_finished")).toMatchObject([{ status: "completed" }]);
    const [first] = world.provider.requests;
    expect(first.userText).toMatch(/user-memory.*project-memory/s);
    expect(toolsNamedIn(first)).toEqual(expect.arrayContaining(["Bash", "TodoWrite", "mcp__roundhouse-ask__ask"]));
    expect(toolsNamedIn(first).filter((name) => /ToolSearch|WebSearch|AskUserQuestion/.test(name))).toEqual([]);
    await host.close();

    rmSync(join(world.userHome, ".claude", "projects"), { recursive: true });
    const cli = startCli(world, ["run", "--resume", session.id, "/brew #plain"]);
    await cli.exited;
    expect(cli.child.exitCode).toBe(0);
    expect(lastRequest(world).toolResults.map(({ name }) => name)).toEqual(["Read", "Edit", "Bash", "call_tool"]);
    expect(lastRequest(world).userText).toContain("steep-for-three-minutes");
    expect(world.provider.rejections).toEqual([]);
  },
);

test("a small window is refused with the remedy", async () => {
  const { world, host, create } = await setUp();
  host.config.edit([{ path: ["providers", "mock", "models", "tiny"], value: { contextWindow: 24_576 } }]);
  await expect(create({ model: "mock/tiny" })).rejects.toThrow(/is 24576 tokens.*--engine light/s);
  expect(world.provider.requests).toEqual([]);
});

test("a window that had to be assumed is announced with its setting", async () => {
  const { host } = await setUp();
  const { routing } = await host.gateway.openRoute({ model: MODEL });
  expect(routingNotices(routing)).toEqual([]);
  expect(routingNotices({ ...routing, model: { ...routing.model, limitsFrom: "assumed" } })).toMatchObject([
    { code: "assumed_context_window", text: expect.stringContaining('"contextWindow"') },
  ]);
});

test("the agent's own entry into plan mode changes the session, where a command still asks", async () => {
  const { world, create } = await setUp({ think: [calls("EnterPlanMode", {}), runs("touch made")] });
  const session = await create();
  const events = await collect(session.send("#think"));
  expect((await session.info()).permissionMode).toBe("plan");
  expect(ofType(events, "permission_request").at(-1)).toMatchObject({ toolName: "Bash" });
  expect(ofType(events, "permission_request").at(-1)?.rule).toBeUndefined();
  expect(existsSync(join(world.project, "made"))).toBe(true);
});

test("an interrupt stops the turn's subagents too", async () => {
  const { world, create } = await setUp({ delegate: [delegate("#hang")], hang: silence });
  const session = await create();
  const turn = session.send("#delegate");
  await next(turn, "text");
  await expect.poll(() => world.provider.requests.length).toBe(3);
  await session.interrupt();
  expect(ofType(await collect(turn), "task_finished")).toMatchObject([{ status: "stopped" }]);
  expect(await turn.result()).toMatchObject({ outcome: "interrupted" });
  expect(await session.send("#plain").result()).toMatchObject({ ok: true });
});

test("only the local user's text inlines a file, and an attachment's text never does", async () => {
  const { world, create } = await setUp();
  writeFiles(world.project, { "note.txt": "the-note's-content" });
  const session = await create();
  const attachments = [{ name: "a.txt", mediaType: "text/plain", data: base64("see @note.txt") }];
  await session.send("Read @note.txt").result();
  await session.send("Read @note.txt", { origin: "remote" }).result();
  await session.send("", { origin: "local", attachments }).result();
  await session.send("And this", { origin: "local", attachments }).result();
  expect(JSON.stringify(lastRequest(world).body)).not.toContain("the-note's-content");
  await session.send("Read @note.txt", { origin: "local" }).result();
  expect(JSON.stringify(lastRequest(world).body)).toContain("the-note's-content");
});

test("an app's prompt, tools and hooks apply, and a changed prompt applies after a resume", async () => {
  const { world, host, create } = await setUp({ look: [calls("Read", { file_path: "nothing" })] });
  const seen = [];
  const hooks = { PreToolUse: [{ hooks: [async ({ tool_name }) => seen.push(tool_name) && {}] }] };
  const session = await create({ sdkOptions: { systemPrompt: "You are a lighthouse.", tools: ["Read"], hooks } });
  await session.send("#look").result();
  expect(lastRequest(world).system).toContain("You are a lighthouse.");
  expect(lastRequest(world).tools.filter((name) => !name.startsWith("mcp__"))).toEqual(["Read"]);
  expect(seen).toEqual(["Read"]);

  await host.sessions.open(session.id, { sdkOptions: { systemPrompt: "You are a windmill." } });
  await session.send("#plain").result();
  expect(lastRequest(world).system).toContain("You are a windmill.");
});

test("slash commands whose answers would be wrong here are replaced", async () => {
  const session = await (await setUp()).create();
  await session.send("Hello").result();
  const names = (await session.slashCommands()).map(({ name }) => name);
  expect(names).not.toContain("cost");
  expect(ofType(await collect(session.send("/cost")), "command_output")[0].text).toContain("usage report");
  expect(ofType(await collect(session.send("/context")), "command_output")).toHaveLength(1);
});
