import { expect } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { startCli } from "./cli.ts";
import { unusedPort } from "./loopback.ts";
import type { Sandbox } from "./sandbox.ts";

export const TOKEN = "made-up-access-token";

/** `roundhouse serve` as its own process. Give the port of an earlier one to restart it. */
export async function startServer(sandbox: Sandbox, port = 0) {
  const env = { ...sandbox.env, ROUNDHOUSE_TOKEN: TOKEN };
  const cli = startCli({ ...sandbox, env }, ["serve", "--no-open", "--port", `${port || (await unusedPort())}`]);
  await expect.poll(() => cli.output.stdout + (cli.child.exitCode === null ? "" : cli.output.stderr)).toMatch(/./);
  const url = /http:\/\/127\.0\.0\.1:\d+/.exec(cli.output.stdout)?.[0];
  if (!url) throw new Error(`The server did not start: ${cli.output.stderr}`);
  return { ...cli, url, port: Number(new URL(url).port), client: createClient({ baseUrl: url, token: TOKEN }) };
}
