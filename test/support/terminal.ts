import { spawn } from "node:child_process";
import { once } from "node:events";
import { stripVTControlCharacters } from "node:util";
import { expect, onTestFinished, type TestContext, vi } from "vitest";
import { cliPath } from "./cli.ts";
import { findProgram, need } from "./requirements.ts";
import type { Sandbox } from "./sandbox.ts";

/** Runs a shell command on a pseudo-terminal. In it, `roundhouse` is the built CLI. */
export function startTerminal(context: TestContext, sandbox: Sandbox, command: string) {
  const script = need(context, process.platform === "linux" ? findProgram("script") : undefined, "util-linux's script");
  const prelude = 'stty cols 120 rows 50; roundhouse() { exec node "$CLI" "$@"; }';
  const child = spawn(script, ["-qefc", `${prelude}; ${command}`, "/dev/null"], {
    cwd: sandbox.project,
    env: { ...sandbox.env, TERM: "xterm", CLI: cliPath },
  });
  let raw = "";
  let readUpTo = 0;
  child.stdout.setEncoding("utf8").on("data", (text) => {
    raw += text;
  });
  const text = () => stripVTControlCharacters(raw).replaceAll("\r\n", "\n");
  const exited = once(child, "close").then(([code]) => ({ code, text: text(), raw }));
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });

  /** Waits for `part` to appear after what was last waited for, then types `keys`. */
  async function on(part: string, keys = "") {
    await vi.waitFor(() => expect(text().slice(readUpTo)).toContain(part), { timeout: 60_000 });
    readUpTo = text().indexOf(part, readUpTo) + part.length;
    child.stdin.write(keys);
  }
  return { on, exited, hangUp: () => child.kill("SIGKILL") };
}
