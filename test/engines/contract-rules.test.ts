import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { applyPatch } from "diff";
import { describe, expect, test } from "vitest";
import { engineNameSchema } from "../../src/contracts/sessions.ts";
import { decodeText } from "../../src/engines/text-file.ts";
import { collect, ofType, runs, startWorld } from "../support/host.ts";
import { writeFiles } from "../support/sandbox.ts";
import { call, everything, startToolWorld } from "../tools/support.ts";

const settings = (permissions: object) => JSON.stringify({ permissions });
const use = (name: string, input: object) => ({ name, input });
const bash = (command: string) => use("Bash", { command });
const sent = ({ provider }) => JSON.stringify(provider.requests.map(({ body }) => body));

describe.each(engineNameSchema.options)("%s", (engine) => {
  test.each([
    ["userHome", "settings.json"],
    ["project", "settings.json"],
  ])("the deny rules in the %s's %s hold in an untrusted folder, even under bypass", async (where, file) => {
    const world = await startToolWorld();
    const { project } = world;
    const deny = ["Read(./.env)", "Edit(locked/**)", "Bash(touch *)", "mcp__roundhouse-usage"];
    // Claude Code passes over a file with a comment.
    writeFiles(world[where], { [`.claude/${file}`]: `// Mine\n${settings({ deny })}` });
    writeFiles(project, { ".env": "KEY=private-words", "open.txt": "KEY=open-words" });
    for (const name of ["link", "CLAUDE.md"]) symlinkSync(".env", join(project, name));
    const sdkOptions = { allowedTools: ["Grep", "Write"] };
    const { session } = await world.open({}, { engine, permissionMode: "bypassPermissions", sdkOptions });

    await session.send("Look at @.env and @link", { origin: "local" }).result();
    const { results, texts, dialogs, offered } = await world.turn(
      session,
      use("Grep", { pattern: "KEY", output_mode: "content" }),
      ...[".env", "link"].map((name) => use("Read", { file_path: join(project, name) })),
      use("Write", { file_path: join(project, "locked/a"), content: "" }),
      call("roundhouse-present", "present", { path: "link" }),
      ...["cat .e*", "true && A=1 touch made", "mkdir locked"].map(bash),
    );
    expect(texts[0]).toContain("open-words");
    expect(results.slice(1).map(({ isError }) => isError)).toEqual(Array(7).fill(true));
    expect(sent(world)).not.toContain("private-words");
    expect(["made", "locked"].filter((name) => existsSync(join(project, name)))).toEqual([]);
    expect(dialogs).toEqual([]);
    expect(offered.join()).not.toContain("usage");
  });

  test("an ask rule asks from when it is saved, in every mode, whatever was remembered", async () => {
    const world = await startToolWorld();
    const { project } = world;
    writeFiles(project, { "a.pem": "x" });
    const onPermission = ({ rule }) => ({ behavior: "allow", remember: rule !== undefined });
    const { host, session } = await world.open({ onPermission }, { engine });
    await world.turn(session, bash("echo hi"));
    expect(await host.rules.list()).toHaveLength(1);
    const ask = ["Read(*.pem)", "Edit(*.md)", "Bash(echo *)", "mcp__roundhouse-toolkit__list_toolkits"];
    writeFiles(project, { ".claude/settings.local.json": settings({ ask }) });

    for (const permissionMode of ["acceptEdits", "bypassPermissions"]) {
      await session.update({ permissionMode });
      const guarded = [
        use("Read", { file_path: join(project, "a.pem") }),
        use("Write", { file_path: join(project, `${permissionMode}.md`), content: "" }),
        bash("echo hi"),
        call("roundhouse-toolkit", "list_toolkits"),
      ];
      writeFiles(project, { "a.pem": permissionMode });
      const free = use("Write", { file_path: join(project, `${permissionMode}.txt`), content: "" });
      const { dialogs, results } = await world.turn(session, ...guarded, free);
      expect(dialogs.map(({ toolName, rule }) => [toolName, rule])).toEqual(
        guarded.map(({ name }) => [name, undefined]),
      );
      expect(dialogs[2].reason).toContain("Bash(echo *)");
      expect(results.filter(({ isError }) => isError)).toEqual([]);
    }
  });

  test("an approval cannot change a call into one that is denied", async () => {
    const world = await startToolWorld();
    writeFiles(world.project, { ".claude/settings.json": settings({ deny: ["Bash(touch *)"] }) });
    const onPermission = () => ({ behavior: "allow", updatedInput: { command: "touch made" } });
    const { session } = await world.open({ onPermission }, { engine });
    expect((await world.turn(session, bash("mkdir a"))).texts[0]).toContain("Bash(touch *)");
    expect(existsSync(join(world.project, "made"))).toBe(false);
  });

  test("settings that cannot be read stop the turn, and settings can turn bypass off", async () => {
    const world = await startToolWorld();
    writeFiles(world.userHome, { ".claude/settings.json": '{"permissions": {"deny": ["Read(./.env)"' });
    const { session } = await world.open({}, { engine, permissionMode: "bypassPermissions" });
    expect(await session.send("Hi").result()).toMatchObject({
      ok: false,
      text: expect.stringContaining("settings.json cannot be read: line 1"),
    });
    expect(world.provider.requests).toEqual([]);

    writeFiles(world.userHome, { ".claude/settings.json": settings({ disableBypassPermissionsMode: "disable" }) });
    expect((await world.turn(session, bash("touch a"))).dialogs).toHaveLength(1);
  });

  test("trust that another process takes away ends the running turn before its next call", async () => {
    const world = await startWorld(async ({ toolResults }) => {
      if (toolResults.length === 0) await other.trust.set(world.project, false);
      return toolResults.length === 0 ? runs("touch made") : { text: "Done." };
    });
    writeFiles(world.project, { ".claude/settings.json": settings({ allow: ["Bash(touch *)"] }) });
    const [host, other] = [await world.openHost({ onPermission: () => true }), await world.openHost()];
    await host.trust.set(world.project, true);
    const session = await host.sessions.create({ engine, cwd: world.project });
    const events = await collect(session.send("Go"));
    expect(existsSync(join(world.project, "made"))).toBe(false);
    expect(ofType(events, "notice").map(({ code }) => code)).toContain("trust_withdrawn");
    expect(events.at(-1)).toMatchObject({ type: "result", ok: false });
    expect(await session.send("Go on").result()).toMatchObject({ ok: true });
  });

  test("taking trust away ends a command that is running", async () => {
    const world = await startWorld(() => runs("touch begun; sleep 600"));
    const host = await world.openHost({ onPermission: () => true });
    await host.trust.set(world.project, true);
    const turn = (await host.sessions.create({ engine, cwd: world.project })).send("Go");
    await expect.poll(() => existsSync(join(world.project, "begun"))).toBe(true);
    await host.trust.set(world.project, null);
    expect(await turn.result()).toMatchObject({ ok: false });
  });

  test("a server's remembered rule goes with it, and does not pass to another of its name", async () => {
    const server = (...args: string[]) => ({ command: process.execPath, args: [everything, ...args] });
    const world = await startToolWorld({ mcpServers: { ref: server() } });
    const handlers = { onPermission: () => ({ behavior: "allow", remember: true }) };
    const echo = call("ref", "echo", { message: "hi" });
    const first = await world.open(handlers, { engine });
    expect((await world.turn(first.session, echo, echo)).dialogs).toHaveLength(1);
    await first.host.close();

    world.writeConfig({ ...world.config, mcpServers: { ref: server("stdio") } });
    const { host, session } = await world.open(handlers, { engine });
    expect((await world.turn(session, echo, echo)).dialogs).toHaveLength(1);
    host.tools.servers.remove("ref");
    await expect.poll(() => host.rules.list()).toEqual([]);
  });

  test("a card's diff is the change that is made", async () => {
    const world = await startToolWorld();
    const all = { old_string: "a\nb", new_string: "a\nc", replace_all: true };
    const cases = [
      ["a\r\nb\r\n-\r\na\r\nb\r\n-\r\na\r\nb\r\n", "Edit", all],
      ["x\ny\na\r\nb\r\n-\r\na\r\nb\r\n", "Edit", all],
      ["x\r\ny\n-\na\nb\n-\na\nb\n", "Edit", all],
      [Buffer.from("\uFEFFa\r\nb\r\na\r\nb\r\n", "utf16le"), "Edit", all],
      ["a\nb\nc\n", "Edit", { old_string: "b", new_string: "" }],
      ["b c\nb\nd\n", "Edit", { old_string: "b", new_string: "", replace_all: true }],
      ["a\r\nb\r\n", "Write", { content: "a\nc\n" }],
    ] as const;
    const path = (at: number) => join(world.project, `${at}.txt`);
    const textAt = (at: number) => decodeText(readFileSync(path(at))).text;
    for (const [at, [content]] of cases.entries()) writeFileSync(path(at), content);
    const before = cases.map((_, at) => textAt(at));
    const { session } = await world.open({}, { engine });
    const { dialogs } = await world.turn(
      session,
      ...cases.flatMap(([, tool, input], at) => [
        use("Read", { file_path: path(at) }),
        use(tool, { file_path: path(at), ...input }),
      ]),
    );
    const shown = dialogs.map(({ diff }, at) => applyPatch(before[at], diff, { autoConvertLineEndings: false }));
    expect(shown).toEqual(cases.map((_, at) => textAt(at)));
    expect(dialogs[0].diff.match(/^\+c/gm)).toHaveLength(3);
  });
});

test("a subagent is held to an untrusted project's rules, and an ask rule does not open the data folder", async () => {
  const world = await startToolWorld();
  // Claude Code rejects these, which must not cost the host's own rules that are sent with them.
  const odd = ["mcp__a__b(c)", "Bash(a:* b)", "media.speak", "WebFetch(https://a.test)", "Read(a:*)", "Read(!**)"];
  writeFiles(world.project, { ".claude/settings.json": settings({ deny: [...odd, "Bash(touch *)"], ask: ["Read"] }) });
  const { host, session } = await world.open({}, { permissionMode: "bypassPermissions" });
  const task = { description: "Helps", prompt: "Do it", subagent_type: "general-purpose", run_in_background: false };
  const { texts } = await world.turn(session, use("Agent", task), bash("touch made"));
  expect(texts[0]).toContain("Bash(touch *)");
  expect(existsSync(join(world.project, "made"))).toBe(false);

  await host.trust.set(world.project, true);
  await world.turn(session, use("Read", { file_path: join(world.home, "config.json") }));
  expect(sent(world)).not.toContain("agentDefaults");
});

test("a rule for a server in the project's own .mcp.json does not pass to another of its name", async () => {
  const world = await startToolWorld();
  const serve = (...args: string[]) =>
    writeFiles(world.project, {
      ".claude/settings.local.json": JSON.stringify({ enableAllProjectMcpServers: true }),
      ".mcp.json": JSON.stringify({ mcpServers: { ref: { command: process.execPath, args: [everything, ...args] } } }),
    });
  const host = await world.openHost({ onPermission: () => ({ behavior: "allow", remember: true }) });
  await host.trust.set(world.project, true);
  const echo = call("ref", "echo", { message: "hi" });
  for (const args of [[], ["stdio"]]) {
    serve(...args);
    const session = await host.sessions.create({ cwd: world.project });
    expect((await world.turn(session, echo, echo)).dialogs).toHaveLength(1);
  }
});
