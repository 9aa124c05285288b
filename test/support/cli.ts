import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import type { Sandbox } from "./sandbox.ts";

export const cliPath = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** Starts the built CLI in a sandbox. It is killed when the test ends. */
export function startCli(sandbox: Sandbox, args: string[], options: { stdin?: string; cwd?: string } = {}) {
  const child = spawn(process.execPath, [cliPath, ...args], { cwd: options.cwd ?? sandbox.project, env: sandbox.env });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  child.stdin.on("error", () => {}).end(options.stdin);
  const exited = once(child, "close").then(([code, signal]) => ({ code, signal, ...output }));
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  return { child, output, exited };
}

export function runCli(...args: Parameters<typeof startCli>) {
  return startCli(...args).exited;
}
