import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BUILT_IN_FORMATS } from "../../src/contracts/models.ts";
import { runCli } from "../support/cli.ts";
import { startUpstream } from "../support/gateway.ts";
import { byTag, calls, collect, ofType, runs, startWorld } from "../support/host.ts";
import { startLlama } from "../support/llama.ts";
import { createSandbox, writeFiles } from "../support/sandbox.ts";

const FORMATS = BUILT_IN_FORMATS;
const permissionMode = "bypassPermissions";

test.for(FORMATS)("the SDK reads, edits, runs a command and asks a subagent through %s", async (format) => {
  const world = await startWorld(() => ({ error: "invalid_request" }));
  const file_path = join(world.project, "note.txt");
  writeFiles(world.project, { "note.txt": "colour: red" });
  const script = byTag({
    work: [
      { thinking: "Look first", ...calls("Read", { file_path }) },
      calls("Edit", { file_path, old_string: "red", new_string: "blue" }),
      runs("cat note.txt"),
      calls("Agent", { description: "Help", prompt: "#help", run_in_background: false }),
    ],
    help: [{ text: "The helper's report" }],
  });
  const upstream = await startUpstream(script, { format });
  const host = await world.openHost({ config: { providers: { work: upstream.config } } });
  const session = await host.sessions.create({ cwd: world.project, model: "work/big", permissionMode });
  const events = await collect(session.send("#work"));

  expect(events.at(-1)).toMatchObject({ ok: true, text: "Done." });
  expect(upstream.rejections).toEqual([]);
  expect(readFileSync(file_path, "utf8")).toBe("colour: blue");
  expect(upstream.requests.at(-1)?.toolResults).toMatchObject([
    { name: "Read", text: expect.stringContaining("colour: red") },
    { name: "Edit" },
    { name: "Bash", text: expect.stringContaining("colour: blue") },
    { name: "call_tool", text: expect.stringContaining("The helper's report") },
  ]);
  expect(ofType(events, "thinking")).toMatchObject([{ text: "Look first" }]);
});

test("one session goes through all four formats and back, with its history intact", async () => {
  const world = await startWorld(() => ({ error: "invalid_request" }));
  const route = [...FORMATS, FORMATS[0]];
  const words = ["one", "two", "three", "four", "five"];
  const plans = words.map((word) => [
    word,
    [{ thinking: `Thinking ${word}`, ...runs(`echo ran ${word}`) }, { text: `Said ${word}` }],
  ]);
  const script = byTag(Object.fromEntries(plans));
  const upstreams = await Promise.all(FORMATS.map((format) => startUpstream(script, { format })));
  const providers = Object.fromEntries(upstreams.map(({ config }) => [config.format, config]));
  const host = await world.openHost({ config: { providers } });
  const session = await host.sessions.create({ cwd: world.project, model: `${route[0]}/big`, permissionMode });

  for (const [turn, format] of route.entries()) {
    const result = await session.send(`#${words[turn]}`, { model: `${format}/big` }).result();
    expect(result).toMatchObject({ ok: true, text: `Said ${words[turn]}` });
    const { requests, rejections } = upstreams[FORMATS.indexOf(format)];
    const { userText, toolResults, messages } = requests[requests.length - 1];
    const soFar = words.slice(0, turn + 1);
    expect(rejections).toEqual([]);
    expect(userText.match(/#(one|two|three|four|five)\b/g)).toEqual(soFar.map((word) => `#${word}`));
    expect(toolResults.map(({ text }) => text.split("\n")[0])).toEqual(soFar.map((word) => `ran ${word}`));
    expect(messages.filter(({ role, text }) => role === "assistant" && text).map(({ text }) => text)).toEqual(
      soFar.slice(0, -1).map((word) => `Said ${word}`),
    );
  }
});

test.for(["openai-chat", "openai-responses", "anthropic"])(
  "roundhouse run writes a file with a real llama.cpp server, through %s",
  async (format, context) => {
    const llama = await startLlama(context);
    const sandbox = createSandbox();
    sandbox.writeConfig({ providers: { local: { format, baseUrl: llama.baseUrl } } });
    const run = await runCli(sandbox, ["run", "-m", "local/tiny", "--permission-mode", "acceptEdits", "write hello"]);
    expect(run).toMatchObject({ code: 0, stdout: expect.stringContaining("Done.") });
    expect(readFileSync(join(sandbox.project, "hello.txt"), "utf8")).toMatch(/hello/i);
    expect(llama.log()).not.toMatch(/(error|failed)[^\n]*grammar|grammar[^\n]*(error|failed)/i);
  },
);
