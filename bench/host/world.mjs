import { strict as assert } from "node:assert";
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startScriptedProvider } from "../../dist/testing/index.js";
import { cpuMs, tempFolder } from "../support/processes.mjs";
import { now, startRemote } from "./remote.mjs";

export const KEY = "made-up-key";
const LIMITS = { contextWindow: 200_000, maxOutput: 8192, vision: true, price: { input: 1, output: 2 } };
const FILE_TEXT = Array.from({ length: 40 }, (_, line) => `export const value${line} = compute(${line}, "item");\n`);

/** The calls go round four tools. Each comes with what its result must hold. */
export function stepOf(file, step) {
  return [
    [{ name: "Write", input: { file_path: file, content: `// draft\n${FILE_TEXT.join("")}` } }, file],
    [{ name: "Edit", input: { file_path: file, old_string: "draft", new_string: "final" } }, file],
    [{ name: "Bash", input: { command: `echo "// checked" >> ${file} && head -1 ${file}` } }, "// final"],
    [{ name: "Read", input: { file_path: file } }, "// checked"],
  ][step % 4];
}

/** A git project, and a model that makes the number of tool calls that a message asks for and checks their results. */
export async function startWorld({ fault = () => undefined } = {}) {
  const cwd = tempFolder();
  writeFileSync(join(cwd, "CLAUDE.md"), "Keep answers short.\n");
  writeFileSync(join(cwd, ".gitignore"), "*.js\n");
  execFileSync("git", ["init", "--quiet"], { cwd, env: { PATH: process.env.PATH } });
  const tasks = new Map();
  const taskIn = ({ role, text }) => role === "user" && tasks.get([...text.matchAll(/task-[\w-]+/g)].at(-1)?.[0]);

  function script(request) {
    const receivedAt = now();
    const { messages } = request;
    const at = messages.findLastIndex(taskIn);
    const task = taskIn(messages[at]);
    task.first ??= { receivedAt, request };
    const results = messages.slice(at + 1).flatMap(({ toolResults }) => toolResults);
    const step = (index) => stepOf(join(cwd, `${task.name}-${Math.floor(index / 4)}.js`), index);
    for (const [index, { text }] of results.entries()) assert(text.includes(step(index)[1]), text);
    const answer = results.length < task.calls ? { toolCalls: [step(results.length)[0]] } : { text: task.reply };
    return fault(answer, task) ?? answer;
  }

  const provider = await startScriptedProvider({ script, keys: [KEY], record: false });
  const providerIn = (format) => ({ format, baseUrl: provider.baseUrl(format), apiKey: KEY, models: { big: LIMITS } });
  const config = {
    providers: { relay: providerIn("anthropic"), chat: providerIn("openai-chat") },
    agentDefaults: { model: "chat/big" },
  };

  /** `first` is set when the task's first request arrives. */
  function newTask(calls) {
    const name = `task-${randomUUID()}`;
    const reply = `${"The change is made and the checks pass. ".repeat(10)}${name.slice(5)}`;
    const task = { name, calls, reply, text: `Please do ${name} now.`, forget: () => tasks.delete(name) };
    tasks.set(name, task);
    return task;
  }

  return {
    cwd,
    config,
    provider,
    newTask,

    async startHost({ settings, env, keepWarm = false } = {}) {
      const host = startRemote(new URL("host-contestant.mjs", import.meta.url), { env });
      await host.call("open", { config: { ...config, ...settings }, trust: cwd, keepWarm });
      return host;
    },

    /** Runs and checks a turn: a session's first, or the next one of `sessionId`. */
    async turn(contestant, { calls = 0, ...options } = {}) {
      const task = newTask(calls);
      const input = { cwd, text: task.text, ...options };
      const { sessionId, startedAt, endedAt, reply } = await contestant.call(
        options.sessionId ? "nextTurn" : "firstTurn",
        input,
      );
      task.forget();
      assert.deepEqual(provider.rejections, []);
      assert.equal(reply, task.reply);
      const { receivedAt, request } = task.first;
      return { sessionId, request, toRequestMs: receivedAt - startedAt, turnMs: endedAt - startedAt };
    },
  };
}

/** Waits until the contestants and their subprocesses use next to no CPU, so that none is timed against another's work. */
export async function quiet(contestants) {
  const used = () => contestants.reduce((total, { pid }) => total + cpuMs(pid), 0);
  for (let before = used(), calm = 0; calm < 2; ) {
    await sleep(50);
    const after = used();
    calm = Math.abs(after - before) < 5 ? calm + 1 : 0;
    before = after;
  }
}
