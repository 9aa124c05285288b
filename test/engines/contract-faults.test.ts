// What every engine must do with a model that gets things wrong.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { engineNameSchema } from "../../src/contracts/sessions.ts";
import { buildProviderEnv } from "../../src/index.ts";
import type { Script, ScriptedReply } from "../../src/testing/index.ts";
import { runCli } from "../support/cli.ts";
import { byTag, calls, collect, lastRequest, MODEL, ofType, startWorld } from "../support/host.ts";
import { writeFiles } from "../support/sandbox.ts";

const GO = "func a() {\r\n\tif x {\r\n\t\ty()\r\n\t}\r\n}\r\n";
const edit = (old_string: string, new_string: string) => calls("Edit", { file_path: "a.go", old_string, new_string });
const READ = calls("Read", { file_path: "a.go" });
const WITH_SPACES = edit("    if x {\n        y()", "    if x {\n        z()");

const NO_SUMMARIES: ScriptedReply[] = [
  { error: "invalid_request", message: "Not today" },
  { text: " " },
  { text: "Sure!" },
  calls("Bash", { command: "ls" }),
  { text: 'Let me look.\n<tool_call>\n{"name":"Bash","arguments":{"command":"ls"}}\n</tool_call>' },
  { text: "<analysis>Two words.</analysis>\n<summary>\n</summary>" },
  { text: "<analysis>First, the user", stop: "max_tokens" },
];

describe.each(engineNameSchema.options)("%s", (engine) => {
  async function setUp(script: Script, onPermission = () => true) {
    const world = await startWorld(script);
    writeFiles(world.project, { "a.go": GO });
    const host = await world.openHost({ onPermission });
    const session = await host.sessions.create({ cwd: world.project, engine });
    return { world, host, session, source: () => readFileSync(join(world.project, "a.go"), "utf8") };
  }

  test("an edit with the wrong white space is shown, made and counted in the file's own style", async () => {
    const { world, host, session, source } = await setUp(byTag({ fix: [READ, WITH_SPACES] }));
    const events = await collect(session.send("#fix"));

    expect(source()).toBe(GO.replace("y", "z"));
    expect(ofType(events, "permission_request")).toMatchObject([
      {
        input: { old_string: "\tif x {\n\t\ty()", new_string: "\tif x {\n\t\tz()" },
        diff: expect.stringContaining("+\t\tz()"),
      },
    ]);
    expect(events.at(-1)).toMatchObject({ ok: true, text: "Done." });
    expect([world.provider.requests.length, world.provider.rejections]).toEqual([3, []]);
    const repairs = async () => (await host.ledger.list({ limit: 9 })).flatMap((row) => row.repairs);
    await expect.poll(repairs).toMatchObject([{ kind: "edit_whitespace", action: "repaired" }]);
  });

  test("a repaired edit that is refused is not made", async () => {
    const { session, source } = await setUp(byTag({ fix: [READ, WITH_SPACES] }), () => false);
    expect(ofType(await collect(session.send("#fix")), "permission_request")).toHaveLength(1);
    expect(source()).toBe(GO);
  });

  test("an edit whose nesting is not the file's gets the true lines, and changes nothing", async () => {
    const { world, session, source } = await setUp(byTag({ fix: [READ, edit("  if x {\n  y()", "  if x {\n  z()")] }));
    expect(ofType(await collect(session.send("#fix")), "permission_request")).toEqual([]);
    expect(source()).toBe(GO);
    const { text, toolResults } = lastRequest(world).messages.at(-1);
    expect(text + toolResults[0].text).toContain("From line 2, indented with tabs:\n\tif x {\n\t\ty()");
  });

  test("a placeholder for an optional argument does not fail a read", async () => {
    const reads = ["", "null"].map((pages, at) => calls("Read", { file_path: `${at}.txt`, pages, limit: -at }));
    const world = await startWorld((_request) => reads[world.provider.requests.length - 1] ?? { text: "Done." });
    writeFiles(world.project, { "0.txt": "first", "1.txt": "second" });
    const host = await world.openHost();
    await (await host.sessions.create({ cwd: world.project, engine })).send("Read them").result();
    expect(world.provider.requests.at(-1).toolResults.map(({ text }) => text)).toEqual([
      expect.stringContaining("1\tfirst"),
      expect.stringContaining("1\tsecond"),
    ]);
  });

  test("a /compact that gets no summary fails, and the conversation stays whole", async () => {
    let reply: ScriptedReply | undefined;
    const { world, host, session } = await setUp(() => reply ?? { text: "Noted." });
    for (const word of ["word-one", "word-two"]) await session.send(word).result();
    for (reply of NO_SUMMARIES) {
      const events = await collect(session.send("/compact"));
      expect(events.filter(({ type }) => /compaction|command_output|tool_call/.test(type))).toEqual([]);
      expect(events.at(-1)).toMatchObject({ ok: false, error: { reason: "compaction_failed" } });
    }
    expect(new Set(ofType((await session.history()).events, "usage").map((each) => each.requestClass))).toEqual(
      new Set(["main", "compaction"]),
    );
    await host.close();

    reply = NO_SUMMARIES[0];
    const failed = await runCli(world, ["run", "--resume", session.id, "/compact"]);
    expect([failed.code, failed.stdout + failed.stderr]).toEqual([
      1,
      expect.stringMatching(/is unchanged: .*Not today/),
    ]);
    reply = undefined;
    expect(await runCli(world, ["run", "--resume", session.id, "word-three"])).toMatchObject({ code: 0 });
    expect(lastRequest(world).userText.match(/word-\w+/g)).toEqual(["word-one", "word-two", "word-three"]);
    expect(lastRequest(world).userText).not.toMatch(/^\/compact/m);
  });

  test("an automatic compaction that gets no summary gives its cause, and loses nothing", async () => {
    let isFull = false;
    const { world, session } = await setUp(({ messages }) => {
      if (!isFull) return { text: "Noted." };
      return /summary/.test(messages.at(-1).text) ? NO_SUMMARIES[0] : { error: "overflow" };
    });
    for (const word of ["word-one", "word-two"]) await session.send(word).result();
    isFull = true;
    const events = await collect(session.send("word-three"));
    expect(ofType(events, "compaction")).toEqual([]);
    expect(events.at(-1)).toMatchObject({ ok: false });
    expect([...ofType(events, "notice"), ...ofType(events, "result")][0].text).toMatch(/is unchanged: .*Not today/);

    isFull = false;
    expect(await session.send("word-four").result()).toMatchObject({ ok: true });
    expect(lastRequest(world).userText).toMatch(/word-one.*word-two.*word-three.*word-four/s);
  });

  test("a turn with no answer and no action is not ok, unless it is a command", async () => {
    const { world, host } = await setUp(byTag({ mute: () => ({ thinking: "Hm." }) }));
    // The gateway would refuse the reply first, so the engine goes straight to the provider.
    const baseUrl = world.provider.baseUrl("anthropic");
    const { env, route } = await buildProviderEnv(host.gateway, { model: MODEL, token: "another-made-up-key" });
    const providerEnv = { env: { ...env, ANTHROPIC_BASE_URL: baseUrl }, route: { ...route, baseUrl } };
    const session = await host.sessions.create({ cwd: world.project, engine, providerEnv });
    expect(await session.send("/compact").result()).toMatchObject({ ok: true });
    expect(await session.send("#mute").result()).toMatchObject({
      ok: false,
      error: { reason: "no_answer" },
    });
    expect(await session.send("/clear").result()).toMatchObject({ ok: true, text: "" });
  });
});
