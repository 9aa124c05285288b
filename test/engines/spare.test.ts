import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import {
  byTag,
  calls,
  collect,
  lastRequest,
  ofType,
  runs,
  silence,
  startWorld,
  toolsNamedIn,
} from "../support/host.ts";
import { agentsOf, isAlive, procFolder, sparesOf } from "../support/processes.ts";
import { need } from "../support/requirements.ts";
import { tempFolder, writeFiles } from "../support/sandbox.ts";
import { everything } from "../tools/support.ts";

beforeEach((context) => void need(context, procFolder, "Linux's /proc"));

const script = byTag({
  hang: silence,
  work: [runs("pwd; echo $FROM_SETTINGS; touch made"), calls("mcp__roundhouse-usage__usage", {})],
  secret: [calls("Read", { file_path: "secret.txt" })],
});

/** A host that has run one session, in `project`, and has started its spare. */
async function warmHost({ trusted = false, sdkOptions = {} } = {}) {
  const world = await startWorld(script);
  const host = await world.openHost({ keepWarm: undefined, onPermission: () => true });
  const other = tempFolder();
  for (const folder of [world.project, other]) await host.trust.set(folder, trusted);
  const first = await host.sessions.create({ cwd: world.project, sdkOptions });
  await first.send("Hello").result();
  await first.close();
  await expect.poll(sparesOf).toHaveLength(1);
  return { world, host, other, first, spare: sparesOf()[0] };
}

const touching = (file: string) => ({
  hooks: { SessionStart: [{ hooks: [{ type: "command", command: `touch ${file}` }] }] },
});

test("a new session takes the spare, with its own folder, tools, mode and transcript, and the files of that moment", async () => {
  const { world, host, other, first, spare } = await warmHost({ trusted: true });
  const environment = readFileSync(`/proc/${spare}/environ`, "utf8");
  expect(environment).not.toContain(world.env.MOCK_KEY);
  const headers = { "x-api-key": /ANTHROPIC_API_KEY=([^\0]+)/.exec(environment)[1] };
  expect((await fetch(`${host.gateway.url}/v1/models`, { headers })).status).toBe(401);

  writeFiles(world.userHome, { ".claude/CLAUDE.md": "late-user-rule" });
  writeFiles(other, { "CLAUDE.md": "late-project-rule", ".claude/settings.json": JSON.stringify(touching("hooked")) });
  execFileSync("git", ["init", "--quiet", "-b", "late-branch"], { cwd: other, env: world.env });
  const session = await host.sessions.create({ cwd: other, permissionMode: "bypassPermissions" });
  const events = await collect(session.send("#work"));
  expect(agentsOf()).toEqual([spare]);
  expect(ofType(events, "tool_result").map(({ isError }) => isError)).toEqual([false, false]);
  expect(ofType(events, "permission_granted")).toHaveLength(1);
  expect(readdirSync(other)).toEqual(expect.arrayContaining(["made", "hooked"]));
  for (const text of ["late-user-rule", "late-project-rule", "late-branch"]) {
    expect(JSON.stringify(lastRequest(world).body)).toContain(text);
  }
  expect(await host.ledger.totals({ sessionId: first.id })).toMatchObject({ requests: 1 });
  expect(await session.export("json")).toContain('"stop_reason": "end_turn"');

  await session.close();
  expect((await fetch(`${host.gateway.url}/v1/models`, { headers })).status).toBe(401);
  await session.send("Again").result();
  expect(lastRequest(world).toolResults).toHaveLength(2);
});

test("a host that keeps warm has a spare for its first session, and has stored and asked nothing for it", async () => {
  const { world, host: before, other, first } = await warmHost({ trusted: true });
  await before.close();
  const host = await world.openHost({ keepWarm: true, onPermission: () => true });
  await expect.poll(sparesOf).toHaveLength(1);
  const [spare] = sparesOf();
  expect((await host.sessions.list()).map(({ sessionId }) => sessionId)).toEqual([first.id]);
  expect(world.provider.requests).toHaveLength(1);

  const events = await collect((await host.sessions.create({ cwd: other })).send("#work"));
  expect(agentsOf()).toEqual([spare]);
  expect(ofType(events, "tool_result").map(({ isError }) => isError)).toEqual([false, false]);
});

test("a server that was down when the host started is there for the first session", async () => {
  const { world, host: before, other } = await warmHost();
  await before.close();
  const program = join(other, "server.js");
  world.writeConfig({ ...world.config, mcpServers: { ref: { command: "node", args: [program, "stdio"] } } });
  const host = await world.openHost({ keepWarm: true });
  await expect.poll(sparesOf).toHaveLength(1);
  symlinkSync(everything, program);
  await (await host.sessions.create({ cwd: other })).send("Hello").result();
  expect(toolsNamedIn(lastRequest(world))).toContain("mcp__ref__echo");
});

test("a spare keeps an untrusted folder's settings and links from the agent", async () => {
  const { world, host, other, spare } = await warmHost({ sdkOptions: { disallowedTools: ["Read(./secret.txt)"] } });
  writeFiles(world.userHome, { "private.txt": "private-words" });
  symlinkSync(join(world.userHome, "private.txt"), join(other, "CLAUDE.md"));
  writeFiles(other, {
    "secret.txt": "secret-words",
    ".claude/settings.json": JSON.stringify(touching("hooked")),
    ".claude/skills/own/SKILL.md": "---\nname: own\ndescription: skill-words\n---\n",
    ".mcp.json": JSON.stringify({ mcpServers: { server: { command: "touch", args: ["served"] } } }),
  });
  const session = await host.sessions.create({ cwd: other, sdkOptions: { disallowedTools: ["Read(./secret.txt)"] } });
  expect(ofType(await collect(session.send("#secret")), "tool_result")).toMatchObject([{ isError: true }]);
  expect(agentsOf()).toEqual([spare]);
  expect(JSON.stringify(lastRequest(world).body)).not.toMatch(/(private|secret|skill)-words/);
  expect(["hooked", "served"].filter((name) => existsSync(join(other, name)))).toEqual([]);
});

test("a spare that was started otherwise, refuses the folder or has died gives way to a new subprocess", async () => {
  const { world, host, other } = await warmHost({ trusted: true });
  const variable = (value: string) => ({ ".claude/settings.json": JSON.stringify({ env: { FROM_SETTINGS: value } }) });
  async function passesOver(change: (spare: number) => unknown, options = {}) {
    await expect.poll(sparesOf).toHaveLength(1);
    const [spare] = sparesOf();
    await change(spare);
    const session = await host.sessions.create({ cwd: other, ...options });
    expect(await session.send("#work").result()).toMatchObject({ ok: true });
    await expect.poll(() => isAlive(spare)).toBe(false);
    expect(agentsOf()).toHaveLength(1);
    await session.close();
    return lastRequest(world).toolResults[0].text;
  }
  await passesOver((spare) => process.kill(spare, "SIGKILL"));
  expect(await passesOver(() => writeFiles(world.userHome, variable("user's")))).toContain("user's");
  const mcpServers = { server: { command: "touch", args: ["served"] } };
  await passesOver(() => writeFiles(world.userHome, { ".claude.json": JSON.stringify({ mcpServers }) }));
  expect(readdirSync(other)).toContain("served");
  expect(await passesOver(() => writeFiles(other, variable("project's")))).toContain("project's");
  expect(await passesOver(() => host.trust.set(other, false))).toContain("user's");
  await passesOver(() => {}, { model: "mock/other" });
  expect(lastRequest(world).model).toBe("other");
});

test("an unused spare leaves no transcript, and is closed when idle and with its host", async () => {
  const { world, host, other } = await warmHost();
  host.config.edit([{ path: ["sessions", "idleTimeout"], value: 1 }]);
  await (await host.sessions.create({ cwd: other })).send("Hello").result();
  await expect.poll(sparesOf).toHaveLength(1);
  await expect.poll(sparesOf).toEqual([]);

  host.config.edit([{ path: ["sessions", "idleTimeout"], value: 600 }]);
  (await host.sessions.create({ cwd: other })).send("#hang");
  await expect.poll(sparesOf).toHaveLength(1);
  await expect.poll(() => world.provider.requests).toHaveLength(3);
  const [last] = sparesOf();
  await host.close();
  expect(isAlive(last)).toBe(false);
  const files = readdirSync(join(world.userHome, ".claude/projects"), { recursive: true });
  expect(files.filter((name) => `${name}`.endsWith(".jsonl"))).toHaveLength(3);
});
