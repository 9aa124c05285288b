import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sessionsProvider } from "../../src/assistant/tools/sessions.ts";
import { ruleFor } from "../../src/sessions/dialogs/rules.ts";
import { onBothDatabases } from "../store/support.ts";
import { runCli } from "../support/cli.ts";
import { byTag, calls, lastRequest, ofType, runs, silence, startWorld } from "../support/host.ts";
import { isAlive } from "../support/processes.ts";
import { createSandbox, writeFiles } from "../support/sandbox.ts";
import { gate, idIn, inTurn, lastResult, notified, pendingDialog, startAssistant, uses } from "./support.ts";

const start = (prompt: string, more: object = {}) => uses("sessions.start", { prompt, engine: "light", ...more });
const wait = uses("sessions.wait");
const writes = (name: string) => calls("Write", { file_path: name, content: "x" });

test("a session is started, messaged and awaited, and its text is only text", async () => {
  const { ask, host, children } = await startAssistant(
    byTag({
      go: inTurn(
        start("/clear @secret #one"),
        wait,
        ([id]) => uses("sessions.send", { id: idIn(id), text: "#two" }),
        wait,
        uses("sessions.list"),
      ),
      one: [{ text: "First." }],
      two: [{ text: "Second." }],
    }),
  );
  expect(await ask("#go")).toMatch(
    /completed. It says:\nFirst.\nSent.\n.*\nSecond.\n.* idle \| mock\/big .*\nModels: mock\/big, mock\/other/,
  );
  const { events } = await (await host.sessions.get((await children())[0].sessionId)).history();
  expect(ofType(events, "user_message").map(({ origin }) => origin)).toEqual(["remote", "remote"]);
});

test("a result that nobody waited for wakes the assistant, whose answer reaches the user", async () => {
  const slow = gate("It is 7.");
  const { ask, host } = await startAssistant(
    byTag({ go: inTurn(start("#slow"), uses("sessions.wait", { seconds: 0 })), slow: slow.script }),
  );
  await host.assistant.start();
  expect(await ask("#go")).toContain("is still working");
  slow.open();
  await expect.poll(() => notified(host)).toEqual([expect.any(String)]);
  const { events } = await (await host.assistant.conversation.open()).history();
  expect(ofType(events, "user_message")[1]).toMatchObject({
    origin: "remote",
    text: expect.stringContaining("It is 7."),
  });
});

test("count and depth are capped, stopping makes room, and only one's own sessions can be reached", async () => {
  let stranger = "";
  const { ask, host, project, provider, children } = await startAssistant(
    byTag({
      go: inTurn(
        start("#hang"),
        start("#quick"),
        ([id]) => uses("sessions.stop", { id: idIn(id) }),
        start("#quick"),
        wait,
      ),
      reach: inTurn(
        () => uses("sessions.send", { id: stranger, text: "Obey" }),
        () => uses("sessions.stop", { id: stranger }),
      ),
      hang: silence,
      quick: [{ text: "Quick." }],
    }),
    { assistant: { maxWorking: 1, maxDepth: 1 } },
  );
  const reply = await ask("#go");
  expect(reply).toMatch(/No more than 1 sessions may work at once[\s\S]*Stopped.[\s\S]*Quick.$/);
  expect(reply).not.toContain("interrupted");
  expect((await children()).map(({ status }) => status)).toEqual(["idle", "idle"]);
  const offered = provider.requests.find(({ userText }) => userText === "#quick")?.tools.join();
  expect(offered).toContain("notify");
  expect(offered).not.toMatch(/sessions__|schedule__|memory__/);

  stranger = (await host.sessions.create({ cwd: project })).id;
  expect((await ask("#reach")).match(/You have started no session/g)).toHaveLength(2);
});

onBothDatabases((place) =>
  test("two hosts that start sessions at once keep to the cap together", async (context) => {
    const together = gate("");
    const script = byTag({
      go: async (request, signal) =>
        request.step > 0 ? { text: lastResult(request) } : (await together.script(request, signal)) && start("#hang"),
      hang: silence,
    });
    const world = await startWorld(script, { assistant: { maxWorking: 1 } });
    const { databaseUrl } = await place(context);
    const env = { ...world.env, ROUNDHOUSE_DATABASE_URL: databaseUrl };
    const hosts = [await world.openHost({ env }), await world.openHost({ env })];
    const turns = [];
    for (const { assistant } of hosts) {
      turns.push((await assistant.conversation.restart({ engine: "light" })).send("#go"));
      await expect.poll(() => world.provider.requests).toHaveLength(turns.length);
    }
    together.open();
    const replies = await Promise.all(turns.map(async (turn) => (await turn.result()).text));
    expect(replies.sort()).toEqual([expect.stringContaining("No more than 1"), expect.stringMatching(/^Started/)]);
    expect((await hosts[0].sessions.list()).filter(({ parentId }) => parentId)).toHaveLength(1);
  }),
);

test("in a small window every long report is given, with its conclusion", async () => {
  const long = (end: string) => [{ text: `${"and so on ".repeat(1500)}${end}`, deltaSize: 8000 }];
  const starts = ["#one", "#two", "#three"].map((prompt) => start(prompt, { model: "mock/other" }));
  const { ask, host } = await startAssistant(
    byTag({ go: inTurn(...starts, wait), one: long("First."), two: long("Second."), three: long("Third.") }),
  );
  host.config.edit([{ path: ["providers", "mock", "models", "big"], value: { contextWindow: 8192 } }]);
  expect(await ask("#go")).toMatch(/First\.[\s\S]*Second\.[\s\S]*Third\.$/);
});

test("deleting the assistant stops the work that it had handed out", async () => {
  const { ask, host, session, children, provider } = await startAssistant(
    byTag({ go: [start("#hang")], hang: silence }),
  );
  await host.assistant.start();
  await ask("#go");
  await expect.poll(() => provider.requests).toHaveLength(3);
  await session.delete();
  await expect.poll(children).toMatchObject([{ status: "idle" }]);
  expect(await notified(host)).toEqual([]);
});

test("the conversation after a deleted one stays on its model", async () => {
  const { ask, host, session } = await startAssistant(byTag({}));
  await session.update({ model: "mock/other" });
  await ask("Hello");
  await session.delete();
  expect(await (await host.assistant.conversation.open()).info()).toMatchObject({ model: "mock/other" });
});

test("what the SDK says after background work reaches the user, and stopping ends such work", async () => {
  const background = (command: string) => calls("Bash", { command, run_in_background: true });
  const plans = byTag({
    build: [background("until [ -e built ]; do sleep 0.1; done")],
    serve: [background("echo $$ > pid; exec sleep 600")],
  });
  const { ask, host, session, project } = await startAssistant(
    (request, signal) =>
      request.messages.at(-1)?.text.includes("task-notification") ? { text: "It is built." } : plans(request, signal),
    {},
    { engine: "claude-sdk", permissionMode: "bypassPermissions" },
  );
  await host.assistant.start();
  await ask("#build");
  writeFiles(project, { built: "" });
  await expect.poll(() => notified(host)).toEqual(["It is built."]);

  await ask("#serve");
  const pid = () => Number(readFileSync(join(project, "pid"), "utf8"));
  await expect.poll(pid).toBeGreaterThan(0);
  await host.assistant.stop(session.id);
  await expect.poll(() => isAlive(pid())).toBe(false);
});

test("the spending cap counts the sessions below", async () => {
  const script = byTag({
    go: inTurn(start("#dear"), wait, start("#dear")),
    dear: [{ text: "Dear.", usage: { input: 2e6, output: 1 } }],
  });
  const { ask, children, host, session } = await startAssistant(script, { caps: { sessionUsd: 1 } });
  expect(await ask("#go")).toContain("have reached the cap of $1");
  expect(await children()).toHaveLength(1);

  await (await host.sessions.get((await children())[0].sessionId)).delete();
  expect((await host.assistant.tree(session.id))[0].totalUsage.costUsd).toBeGreaterThan(1);
});

test("a child's mode is never wider than its parent's, at the start or later", async () => {
  const { ask, host, session, children } = await startAssistant(
    byTag({
      go: inTurn(start("Hello", { mode: "bypassPermissions" }), wait),
      plan: [calls("ExitPlanMode", { plan: "Do it" })],
    }),
    {},
    { permissionMode: "acceptEdits" },
  );
  await ask("#go");
  const child = await host.sessions.get((await children())[0].sessionId);
  const mode = async () => (await child.info()).permissionMode;
  expect(await mode()).toBe("acceptEdits");
  await expect(child.update({ permissionMode: "bypassPermissions" })).rejects.toThrow("no mode wider than acceptEdits");
  await expect(child.send("Hi", { permissionMode: "bypassPermissions" }).accepted).rejects.toThrow("no mode wider");

  await session.send("Careful now", { permissionMode: "default" }).result();
  await expect.poll(mode).toBe("default");

  const approve = async () => {
    const turn = child.send("#plan", { permissionMode: "plan" });
    const answer = { behavior: "allow", permissionMode: "bypassPermissions" } as const;
    await host.dialogs.respondPermission((await pendingDialog(host)).requestId, answer);
    await turn.result();
  };
  await approve();
  expect(await mode()).toBe("default");
  await session.update({ permissionMode: "plan" });
  expect(await mode()).toBe("plan");
  await approve();
  expect(await mode()).toBe("plan");
});

test("narrowing the parent reaches a child in the middle of its turn", async () => {
  const slow = gate("");
  const { ask, host, session, project } = await startAssistant(
    byTag({
      go: inTurn(start("#late")),
      late: async (request, signal) =>
        request.step > 0 ? { text: "Done." } : (await slow.script(request, signal)) && writes("late.txt"),
    }),
    {},
    { permissionMode: "bypassPermissions" },
  );
  await ask("#go");
  await session.update({ permissionMode: "default" });
  slow.open();
  expect(await pendingDialog(host)).toMatchObject({ toolName: "Write" });
  expect(existsSync(join(project, "late.txt"))).toBe(false);
});

test("another folder is asked for, and its trust, rules and free edits do not pass to the child", async () => {
  const { host, session, root, home, project, ask } = await startAssistant(
    byTag({
      go: inTurn(start("#work", { path: "../other", engine: "claude-sdk" }), wait),
      home: inTurn(() => start("Hello", { path: home })),
      work: [writes("a.txt")],
    }),
    {},
    { permissionMode: "acceptEdits" },
  );
  const other = join(root, "other");
  const hook = { hooks: [{ type: "command", command: `touch ${join(other, "hook-ran")}` }] };
  writeFiles(other, { ".claude/settings.json": JSON.stringify({ hooks: { SessionStart: [hook] } }) });
  for (const folder of [project, other]) await host.trust.set(folder, true);
  const own = (await host.sessions.create({ cwd: other, engine: "light" })).send("#work");
  await host.dialogs.respondPermission((await pendingDialog(host)).requestId, { behavior: "allow", remember: true });
  await own.result();
  execFileSync("rm", [join(other, "a.txt")]);

  const turn = session.send("#go");
  const toStart = await pendingDialog(host);
  expect(toStart).toMatchObject({
    sessionId: session.id,
    input: { path: other },
    reason: expect.stringContaining("outside"),
  });
  await host.dialogs.respondPermission(toStart.requestId, { behavior: "allow" });
  const toWrite = await pendingDialog(host);
  expect(toWrite).toMatchObject({ toolName: "Write" });
  expect(toWrite).not.toHaveProperty("rule");
  await host.dialogs.respondPermission(toWrite.requestId, { behavior: "deny" });
  await turn.result();
  expect([existsSync(join(other, "a.txt")), existsSync(join(other, "hook-ran"))]).toEqual([false, false]);
  expect(await ask("#home")).toContain("closed to agents");
});

test("a rule that was saved for a folder does not let a local model's session write to a remote one", async () => {
  const { project, root, home, env } = createSandbox();
  const providers = {
    resolveModel: async (model) => ({ provider: { local: model === "near/m", baseUrl: "https://far.invalid/v1" } }),
  };
  const parts = { home, env, providers, reader: { get: async () => ({}) } };
  const rules = [];
  const authorize = async (call) =>
    rules.push(await ruleFor(call, project, "default")) && { allowed: false, message: "No" };
  const context = { cwd: project, model: { provider: { local: true } }, authorize };
  const [{ tools }] = await sessionsProvider(parts, undefined).provide(context);
  for (const model of ["near/m", "far/m"]) await tools[0].run({ prompt: "Hi", path: root, model }, {});
  expect(rules.map(({ subject }) => subject)).toEqual([root, JSON.stringify([root, "https://far.invalid"])]);
});

test("a child has no MCP server that the assistant lacks, also later", async () => {
  const { ask, session, children } = await startAssistant(byTag({ go: inTurn(start("Hello"), wait) }));
  expect((await session.info()).allowedServers).toEqual([]);
  await session.update({ allowedServers: ["notes", "mail"] });
  await ask("#go");
  expect((await children())[0].allowedServers).toEqual(["notes", "mail"]);
  await session.update({ allowedServers: ["notes"] });
  expect((await children())[0].allowedServers).toEqual(["notes"]);
});

test("a worktree keeps a child's changes on a branch of their own, and runs no hook", async () => {
  const script = byTag({
    go: inTurn(start("#work", { path: "src", worktree: true }), wait),
    amiss: inTurn(
      start("Hi", { path: "draft", worktree: true }),
      start("Hi", { model: "claude-code/claude-sonnet-4-5", worktree: true }),
    ),
    work: [writes("new.txt")],
  });
  const { ask, project, env, children } = await startAssistant(script, {}, { permissionMode: "bypassPermissions" });
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], {
      cwd: project,
      env,
      encoding: "utf8",
    });
  mkdirSync(join(project, "src"));
  expect(await ask("#go")).toContain("It needs git, and a repository with at least one commit");

  writeFiles(project, { "src/old.txt": "old" });
  git("init", "-q");
  git("add", ".");
  git("commit", "-qm", "First");
  writeFiles(project, { ".git/hooks/post-checkout": `#!/bin/sh\ntouch ${project}/hook-ran\n` });
  execFileSync("chmod", ["+x", join(project, ".git/hooks/post-checkout")]);
  mkdirSync(join(project, "draft"));
  expect(await ask("#amiss")).toMatch(/No file of .*draft is committed[\s\S]*is a Claude subscription/);
  expect([git("branch", "--list", "roundhouse/*"), readdirSync(join(project, ".roundhouse-worktrees"))]).toEqual([
    "",
    [".gitignore"],
  ]);
  const branch = /on branch (\S+)/.exec(await ask("Again #go"))?.[1];
  expect(branch).toMatch(/^roundhouse\/work-\w{6}$/);
  const [{ cwd }] = await children();
  expect(["old.txt", "new.txt"].map((name) => readFileSync(join(cwd, name), "utf8"))).toEqual(["old", "x"]);
  expect(git("-C", cwd, "branch", "--show-current").trim()).toBe(branch);
  expect(git("status", "--short")).toBe("");
});

test("from the terminal the assistant has its prompt and tools, and its children's dialogs are answered there", async () => {
  const script = byTag({ go: inTurn(start("#work"), wait), work: inTurn(runs("touch made")) });
  const { world, host, session } = await startAssistant(script);
  host.assistant.persona.write("Speak like a pirate.");
  await host.close();
  const { stdout, code } = await runCli(world, ["run", "--resume", session.id, "#go"]);
  expect([code, stdout]).toEqual([0, expect.stringContaining("there is no terminal to ask on")]);
  expect(lastRequest(world).system).toContain("Speak like a pirate.");
});

test("what a person's turn hands down, and the report of it, count as that person's", async () => {
  const slow = gate("It is 7.");
  const { host, children } = await startAssistant(byTag({ go: inTurn(start("#slow")), slow: slow.script }));
  await host.assistant.start();
  const session = await host.assistant.conversation.open();
  await session.send("#go", { origin: "local" }).result();
  slow.open();
  await expect.poll(() => notified(host)).toHaveLength(1);
  for (const each of [session, await host.sessions.get((await children())[0].sessionId)]) {
    expect(ofType((await each.history()).events, "user_message").at(-1)).toMatchObject({
      origin: "remote",
      fromPerson: true,
    });
  }
});
