import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { estimateTokenCount } from "tokenx";
import { expect, test } from "vitest";
import { z } from "zod";
import { defineFunction, defineTool, type Toolkit, type ToolkitCall, textResult } from "../../src/index.ts";
import { collect, lastRequest, next, ofType } from "../support/host.ts";
import { writeFiles } from "../support/sandbox.ts";
import { call, invoke, meta, startToolWorld } from "./support.ts";

function notesToolkit(log: string[] = []): Toolkit<{ count: number }> {
  return {
    name: "notes",
    description: "Keeps notes.",
    index: "# Notes\nStart with count.",
    references: { style: "Keep them short." },
    start({ onEnd }) {
      log.push("start");
      onEnd(() => void log.push("end"));
      return { count: 0 };
    },
    functions: [
      defineFunction({
        name: "count",
        description: "Count on.",
        input: z.object({ by: z.int().default(1).describe("The step") }),
        needsPermission: false,
        async run({ by }, { state }: ToolkitCall<{ count: number }>) {
          state.count += by;
          return `${state.count}`;
        },
      }),
      ...["post", "shred"].map((name) =>
        defineFunction({
          name,
          description: "Has an effect.",
          input: z.object({ url: z.string() }),
          needsPermission: true,
          run: async ({ url }) => `${name} ${url}`,
        }),
      ),
      ...[false, true].map((needsPermission) =>
        defineFunction({
          name: needsPermission ? "publish" : "copy",
          description: "Copy a file.",
          input: z.object({ from: z.string(), to: z.string() }),
          needsPermission,
          async run({ from, to }, { files }) {
            const [source, target] = [await files.forReading(from), await files.forWriting(to)];
            writeFileSync(target, readFileSync(source));
            log.push("copied");
            return "Copied.";
          },
        }),
      ),
      defineFunction({
        name: "hidden",
        description: "Not offered.",
        input: z.object({}),
        needsPermission: false,
        offered: () => false,
        run: async () => "Ran.",
      }),
    ],
  };
}

const idle: Toolkit = { name: "idle", description: "x", index: "", functions: [], unavailable: () => "Set it up." };

test("a toolkit is found, read and used, for under 600 tokens until then", async () => {
  const log: string[] = [];
  const world = await startToolWorld();
  const { session, host } = await world.open({ toolkits: [notesToolkit(log), idle] });
  const { texts, results, dialogs } = await world.turn(
    session,
    meta("list_toolkits"),
    meta("read_toolkit", { toolkit: "notes" }),
    meta("read_toolkit_reference", { toolkit: "notes", reference: "style" }),
    invoke("notes", "count"),
    invoke("notes", "count", '{"by": 4}'),
    invoke("notes", "count", { by: "many" }),
    invoke("notes", "count", { step: 2 }),
    meta("skill_invoke", { toolkit: "notes", function: "count", by: 2 }),
    invoke("notes", "hidden"),
    invoke("idle", "any"),
    meta("read_toolkit_reference", { toolkit: "notes", reference: "constructor" }),
  );

  expect(texts[0].split("\n")).toContain("notes: Keeps notes.");
  expect(texts[0]).not.toContain("idle");
  expect(texts[1]).toMatch(/^# Notes[\s\S]*- count\(by\?: integer = 1 \/\* The step \*\/\): Count on\.[\s\S]*style$/);
  expect(texts[1]).not.toContain("hidden");
  expect(texts.slice(2, 5)).toEqual(["Keep them short.", "1", "5"]);
  for (const text of texts.slice(5, 8)) {
    expect(JSON.parse(text.split("The schema is ")[1])).toMatchObject({ properties: { by: { type: "integer" } } });
  }
  expect(texts.slice(8)).toEqual([
    expect.stringContaining("There are: count, post, shred, copy, publish."),
    expect.stringContaining("Set it up."),
    expect.stringContaining("There are: style."),
  ]);
  expect(results.slice(5).every(({ isError }) => isError)).toBe(true);
  expect(dialogs).toEqual([]);

  const [first] = world.provider.requests;
  const definitions = (first.body.tools as object[]).filter((tool) =>
    /"mcp__roundhouse-toolkit__/.test(JSON.stringify(tool)),
  );
  expect(definitions).toHaveLength(4);
  expect(estimateTokenCount(JSON.stringify(definitions))).toBeLessThan(600);
  expect(JSON.stringify(first.body)).not.toContain("Keeps notes");
  expect((await host.tools.overview()).toolkits).toContainEqual(expect.objectContaining({ problem: "Set it up." }));
  await session.close();
  expect(log).toEqual(["start", "end"]);
});

test("permission is asked for each function, and a rule holds for that function alone", async () => {
  const world = await startToolWorld();
  const { host, session } = await world.open({
    toolkits: [notesToolkit()],
    onPermission: ({ toolName, input }) =>
      toolName === "notes.post" && input.url === "https://a.example/1" && { behavior: "allow", remember: true },
  });
  const { texts, dialogs, events } = await world.turn(
    session,
    invoke("notes", "post", { url: "https://a.example/1" }),
    invoke("notes", "post", { url: "https://a.example/2" }),
    invoke("notes", "post", { url: "https://b.example/" }),
    invoke("notes", "shred", { url: "https://a.example/1" }),
  );
  expect(dialogs).toMatchObject([
    {
      toolName: "notes.post",
      input: { url: "https://a.example/1" },
      toolUseId: ofType(events, "tool_call")[0].toolUseId,
    },
    { toolName: "notes.post", input: { url: "https://b.example/" } },
    { toolName: "notes.shred" },
  ]);
  const denied = "The user denied this call.";
  expect(texts).toEqual(["post https://a.example/1", "post https://a.example/2", denied, denied]);
  expect(await host.rules.list()).toMatchObject([{ toolName: "notes.post", subject: "https://a.example" }]);
});

test("a rule holds only for the scope that it was given in", async () => {
  const places = ["here", "here", "there"];
  const press = defineFunction({
    name: "press",
    description: "Press it.",
    input: z.object({}),
    needsPermission: true,
    scope: () => places.shift(),
    run: async () => "Pressed.",
  });
  const world = await startToolWorld();
  const { session } = await world.open(
    {
      toolkits: [{ name: "desk", description: "x", index: "", functions: [press] }],
      onPermission: () => ({ behavior: "allow", remember: true }),
    },
    { engine: "light" },
  );
  const { dialogs } = await world.turn(session, ...places.map(() => invoke("desk", "press")));
  expect(dialogs).toMatchObject([
    { reason: "On here.", rule: { toolName: "desk.press", subject: "here" } },
    { reason: "On there.", rule: { toolName: "desk.press", subject: "there" } },
  ]);
});

test("local files keep to the deny and ask rules that Read and Write keep to", async () => {
  const world = await startToolWorld();
  const { project, userHome, root } = world;
  const rules = (permissions: object) => JSON.stringify({ permissions });
  writeFiles(userHome, {
    ".claude/settings.json": rules({ deny: ["Read(./.env)", "Read(~/mine/**)"] }),
    "mine/a": "x",
  });
  writeFiles(project, {
    ".claude/settings.json": rules({ deny: ["Edit(/locked/**)", `Read(/${root}/far.txt)`], ask: ["Read(*.pem)"] }),
    ...Object.fromEntries(
      [".env", "sub/.env", "key.pem", "in.txt", "app.txt", "../far.txt"].map((name) => [name, "x"]),
    ),
  });
  symlinkSync(join(project, ".env"), join(project, "link"));
  const sdkOptions = { disallowedTools: ["Read(app.txt)"] };
  const { host, session } = await world.open(
    { toolkits: [notesToolkit()] },
    { sdkOptions, permissionMode: "acceptEdits" },
  );
  await host.trust.set(project, true);
  const copy = (from: string, to = "out.txt") => invoke("notes", "copy", { from, to });

  const denied = [".env", "sub/.env", "link", "../home/mine/a", "../far.txt", "app.txt"];
  const reads = denied.map((path) => ({ name: "Read", input: { file_path: join(project, path) } }));
  const refused = await world.turn(session, ...reads, ...denied.map((path) => copy(path)), copy("in.txt", "locked/a"));
  expect(refused.results.map(({ isError }) => isError)).toEqual(Array(13).fill(true));
  expect(refused.texts.slice(6)).toEqual(Array(7).fill(expect.stringContaining("A permission rule forbids")));
  const { texts, dialogs } = await world.turn(session, copy("in.txt"), copy("key.pem"));
  expect(texts).toEqual(["Copied.", "Copied."]);
  expect(dialogs).toMatchObject([{ toolName: "Read", input: { file_path: join(project, "key.pem") } }]);
});

test("a function's dialog names the subagent that called it", async () => {
  const world = await startToolWorld();
  const { session } = await world.open({ toolkits: [notesToolkit()] });
  const task = { description: "Poster", prompt: "Post it", subagent_type: "general-purpose", run_in_background: false };
  const post = invoke("notes", "post", { url: "https://a.example/" });
  const { dialogs } = await world.turn(session, { name: "Agent", input: task }, post, post);
  expect(dialogs).toMatchObject([{ agent: { name: "Poster" } }, { agent: { name: "Poster" } }]);
});

test("local files follow the mode, through symlinks, and never reach the data folder", async () => {
  const world = await startToolWorld();
  const { root, project, home } = world;
  writeFiles(root, { "project/in.txt": "inside", "outside.txt": "outside" });
  symlinkSync(join(root, "outside.txt"), join(project, "link.txt"));
  symlinkSync(join(root, "new.txt"), join(project, "dangling.txt"));
  symlinkSync(home, join(project, "data"));
  const { host, session } = await world.open({ toolkits: [notesToolkit()], onPermission: () => false });
  const copy = (from: string, to: string) => invoke("notes", "copy", { from, to });
  const asked = async (...calls: ReturnType<typeof copy>[]) =>
    (await world.turn(session, ...calls)).dialogs.map(({ toolName, input }) => `${toolName} ${input.file_path}`);

  expect(await asked(copy("in.txt", "a.txt"))).toEqual([`Write ${project}/a.txt`]);
  expect((await world.turn(session, copy("link.txt", "a.txt"))).texts[0]).toContain("not trusted");
  await host.trust.set(project, true);
  await session.update({ permissionMode: "acceptEdits" });
  expect(
    await asked(
      copy("in.txt", "b.txt"),
      copy("link.txt", "a.txt"),
      copy("in.txt", "dangling.txt"),
      copy("in.txt", ".git/config"),
    ),
  ).toEqual([`Read ${root}/outside.txt`, `Write ${root}/new.txt`, `Write ${project}/.git/config`]);
  expect(["a.txt", "b.txt", "../new.txt"].map((name) => existsSync(join(project, name)))).toEqual([false, true, false]);

  await session.update({ permissionMode: "bypassPermissions" });
  const { texts } = await world.turn(
    session,
    copy("data/config.json", "a.txt"),
    copy("in.txt", "~/.roundhouse/plugins/x/plugin.json"),
    copy("link.txt", "dangling.txt"),
  );
  expect(texts).toEqual([expect.stringContaining("closed"), expect.stringContaining("closed"), "Copied."]);
});

test("a file's dialog inside a function survives restarts: each step is asked once, and it runs once", async () => {
  const log: string[] = [];
  const world = await startToolWorld();
  writeFiles(world.root, { "outside.txt": "outside" });
  const open = async () => {
    const host = await world.openHost({ toolkits: [notesToolkit(log)] });
    host.dialogs.attend();
    return host;
  };
  let host = await open();
  await host.trust.set(world.project, true);
  let session = await host.sessions.create({ cwd: world.project });
  world.queue.push(invoke("notes", "publish", { from: "../outside.txt", to: "copy.txt" }));
  await session.send("Publish it").accepted;

  let after = 0;
  for (const step of ["notes.publish", "Read", "Write"]) {
    const { toolName, requestId, seq } = await next(session.events({ after }), "permission_request");
    expect(toolName).toBe(step);
    await host.close();
    host = await open();
    session = await host.sessions.open(session.id);
    expect(log).not.toContain("copied");
    await host.dialogs.respondPermission(requestId, { behavior: "allow" });
    after = seq;
  }
  const result = await next(session.events({ after }), "tool_result");
  await collect(session.send("Thanks"));

  const { events } = await session.history();
  const [{ toolUseId }, ...otherCalls] = ofType(events, "tool_call");
  expect(otherCalls).toEqual([]);
  expect(ofType(events, "permission_request")).toMatchObject([{ toolUseId }, { toolUseId }, { toolUseId }]);
  expect(ofType(events, "tool_result")).toEqual([result]);
  expect(result).toMatchObject({ toolUseId, isError: false });
  expect(log.filter((entry) => entry === "copied")).toHaveLength(1);
  expect(lastRequest(world).toolResults.at(-1)?.text).toContain("Copied.");
  expect(world.provider.rejections).toEqual([]);
});

test("a provider that fails or hangs is reported and left out, and names are made valid and unique", async () => {
  const world = await startToolWorld();
  const tool = (name: string) =>
    defineTool({
      name,
      description: name,
      input: z.object({}),
      needsPermission: false,
      run: async () => textResult(name),
    });
  const cleaned: string[] = [];
  let finishLate = () => {};
  const mcpProviders = [
    { name: "broken", provide: () => Promise.reject(new Error("It broke on made-up-provider-key.")) },
    {
      name: "stuck",
      timeoutMs: 50,
      async provide({ onEnd }) {
        onEnd(() => cleaned.push("early"));
        await new Promise<void>((resolve) => {
          finishLate = resolve;
        });
        onEnd(() => cleaned.push("late"));
        return [];
      },
    },
    {
      name: "odd",
      provide: () => [
        { name: "my server", tools: ["a.b", "a_b", "工具", "x".repeat(200)].map(tool) },
        { name: "roundhouse-ask", tools: [tool("ask")] },
      ],
    },
  ];
  const { session } = await world.open({}, { mcpProviders });
  const { notices, offered, texts } = await world.turn(session, call("my_server", "a_b"));

  expect(notices).toEqual([
    'The session goes on without the tools of "broken". It broke on [redacted].',
    'The session goes on without the tools of "stuck". It was not ready in 0.05 s.',
  ]);
  expect(texts).toEqual(["a.b"]);
  expect(offered.filter((name) => name.startsWith("mcp__my_server__"))).toHaveLength(4);
  expect(offered.filter((name) => name.endsWith("__ask"))).toHaveLength(2);
  await session.close();
  finishLate();
  await expect.poll(() => cleaned).toEqual(["early", "late"]);
});

test("two toolkits cannot share a name", async () => {
  const world = await startToolWorld();
  await expect(world.openHost({ toolkits: [idle, idle] })).rejects.toThrow('"idle" cannot be the name of a toolkit');
});
