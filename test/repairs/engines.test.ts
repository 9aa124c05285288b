import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { callChunk, chunk } from "../formats/harness.ts";
import { collect, lastRequest, ofType, startWorld } from "../support/host.ts";
import { startLlama } from "../support/llama.ts";
import { writeFiles } from "../support/sandbox.ts";
import { ends, says, WRITERS } from "./samples.ts";

const BEFORE = "def total(a, b):\n\tif a:\n\t\treturn a - b\n";
const raw = (...chunks: string[]) => ({ status: 200, headers: { "content-type": "text/event-stream" }, chunks });
const real = (name, json) => raw(callChunk(0, "a", name, json), ends("tool_calls"));
const sound = (name, input) => real(name, JSON.stringify(input));
const asText = (family) => (name, input) => raw(...says("On it.\n", WRITERS[family](name, input)), ends());

/** How a model makes each call. `told`: its last reply was sent back to it. */
const SLIPS = {
  "qwen-xml": asText("qwen"),
  "hermes-json": asText("hermes"),
  dsml: asText("dsml 4"),
  "empty-reply": (name, input, told) => (told ? sound(name, input) : raw(ends())),
  "missing-comma": (name, input, told) =>
    told ? sound(name, input) : real(name, JSON.stringify(input).replace('",', '" ')),
  "glued-arguments": (name, input) => real(name, JSON.stringify(input).repeat(2)),
  "name-case": (name, input) => sound(name.toLowerCase(), input),
  "quoted-numbers": (name, input) => sound(name, name === "Read" ? { ...input, limit: "10" } : input),
  "wrong-indentation": (name, input, _told, failed) =>
    sound(name, failed ? input : JSON.parse(JSON.stringify(input).replaceAll("\\t", "    "))),
  "no-finish-reason": (name, input) => raw(callChunk(0, "a", name, JSON.stringify(input)), "data: [DONE]\n\n"),
  "dropped-call": (name, input, told) => (told ? sound(name, input) : raw(...says("I'll do it."), ends("tool_calls"))),
};

test.each(["claude-sdk", "light"] as const)(
  "on %s, a model finishes its task in spite of each common slip",
  async (engine) => {
    const world = await startWorld(({ messages }) => {
      const at = messages.findLastIndex(({ role, text }) => role === "user" && /Fix \S+\.py/.test(text));
      const slip = /Fix (\S+)\.py/.exec(messages[at].text)[1];
      const results = messages.slice(at + 1).flatMap(({ toolResults }) => toolResults ?? []);
      const failed = results.length > 1;
      const told = /Make the (call again|next call)/.test(messages.at(-1).text);
      const file_path = join(world.project, `${slip}.py`);
      const edit = { file_path, old_string: "\t\treturn a - b", new_string: "\t\treturn a + b" };
      if (results.length === 0) return SLIPS[slip]("Read", { file_path, limit: 10 }, told, failed);
      const isFixed = readFileSync(file_path, "utf8") !== BEFORE;
      return isFixed ? raw(chunk({ content: "Fixed." }, "stop")) : SLIPS[slip]("Edit", edit, told, failed);
    });
    const host = await world.openHost();
    const session = await host.sessions.create({ cwd: world.project, engine, permissionMode: "acceptEdits" });
    for (const slip of Object.keys(SLIPS)) {
      writeFiles(world.project, { [`${slip}.py`]: BEFORE });
      expect(await session.send(`Fix ${slip}.py`).result(), slip).toMatchObject({ ok: true, text: "Fixed." });
      expect(readFileSync(join(world.project, `${slip}.py`), "utf8"), slip).toBe(BEFORE.replace("-", "+"));
    }
    expect(world.provider.rejections).toEqual([]);
  },
);

test.each(["claude-sdk", "light"] as const)(
  "on %s, a model that cannot be helped fails with the cause, and the session goes on",
  async (engine) => {
    let answer: () => object;
    const world = await startWorld(() => answer());
    writeFiles(world.project, { "a.txt": "A" });
    const host = await world.openHost({ onPermission: () => false });
    const session = await host.sessions.create({ cwd: world.project, engine });
    const send = async (next: () => object) => {
      answer = next;
      world.provider.requests.splice(0);
      const events = await collect(session.send("Go"));
      return { ...ofType(events, "result")[0], requests: world.provider.requests.length, events };
    };

    const looped = await send(() => sound("Read", { file_path: join(world.project, "a.txt") }));
    expect(looped).toMatchObject({ ok: false, text: expect.stringContaining("kept repeating the same calls") });
    expect(looped.requests).toBeLessThan(16);
    expect(lastRequest(world).userText).toContain("Do something else");
    expect(await send(() => raw(ends()))).toMatchObject({
      ok: false,
      requests: 4,
      text: expect.stringContaining("gave no answer"),
    });
    expect(await send(() => ({ text: "and then the ".repeat(20_000), deltaSize: 260, paceMs: 1 }))).toMatchObject({
      ok: false,
      requests: 4,
      text: expect.stringContaining("kept repeating the same text"),
    });
    expect(await send(() => ({ text: "A thought.\n</think>\n\n42", deltaSize: 4, paceMs: 2 }))).toMatchObject({
      ok: true,
      text: "42",
    });

    // A call that was taken from text asks like any other.
    const replies = [asText("qwen")("Bash", { command: "rm a.txt" }), { text: "Not allowed." }];
    const { events } = await send(() => replies.shift());
    expect(ofType(events, "tool_result")).toMatchObject([{ isError: true }]);
    expect(readFileSync(join(world.project, "a.txt"), "utf8")).toBe("A");
  },
);

test("the SDK fixes a failing test through a llama.cpp server whose model leaves its calls as text", async (context) => {
  const { baseUrl } = await startLlama(context, { textCalls: true });
  const world = await startWorld([], { providers: { local: { format: "openai-chat", baseUrl } }, agentDefaults: {} });
  writeFiles(world.project, {
    "sum.mjs": "export const sum = (a, b) => a - b;\n",
    "sum.test.mjs":
      'import { sum } from "./sum.mjs";\nif (sum(1, 2) !== 3) throw new Error("wrong sum");\nconsole.log("passed");\n',
  });
  const host = await world.openHost({ onPermission: () => true });
  const session = await host.sessions.create({ cwd: world.project, model: "local/tiny", engine: "claude-sdk" });
  const events = await collect(session.send("Fix the failing test"));
  expect(ofType(events, "result")).toMatchObject([{ ok: true, text: "Done." }]);
  const results = ofType(events, "tool_result").map(({ content }) => JSON.stringify(content));
  expect(results).toEqual(["wrong sum", "a - b", "sum.mjs", "passed"].map((part) => expect.stringContaining(part)));
  expect(JSON.stringify(ofType(events, "text"))).not.toContain("invoke");
});
