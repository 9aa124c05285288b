import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { startCli } from "../support/cli.ts";
import { next, startWorld } from "../support/host.ts";
import { findProgram, need } from "../support/requirements.ts";
import { TOKEN } from "../support/server.ts";

test.for([
  ["claude-sdk", "a reply"],
  ["light", "a reply"],
  ["light", "Stop"],
] as const)("on %s, a turn ends in plain sight when %s meets a full disk", async ([engine, what], context) => {
  const prlimit = need(context, findProgram("prlimit"), "util-linux's prlimit");
  let answer = () => {};
  let request: AbortSignal | undefined;
  const world = await startWorld(
    async ({ userText }, signal) => {
      if (userText.includes("Again")) return { text: "Back." };
      request = signal;
      await new Promise<void>((resolve) => {
        answer = resolve;
        signal.addEventListener("abort", answer);
      });
      return { text: "Lost." };
    },
    {},
    { ROUNDHOUSE_TOKEN: TOKEN },
  );
  const server = startCli(world, ["serve", "--no-open", "--port", "0"]);
  const address = () => /http:\/\/127\.0\.0\.1:\d+/.exec(server.output.stdout + server.output.stderr)?.[0];
  await expect.poll(address).toBeDefined();
  const client = createClient({ baseUrl: address(), token: TOKEN });
  const limitFiles = (bytes: string) => execFileSync(prlimit, [`--pid=${server.child.pid}`, `--fsize=${bytes}:`]);
  const session = await client.call("agent:createSession", { cwd: world.project, engine });
  await client.call("agent:send", { ...session, text: "Hello" });
  await expect.poll(() => request).toBeDefined();

  limitFiles("1");
  if (what === "a reply") answer();
  else await client.call("agent:interrupt", session);
  const error = { code: "storage", message: expect.stringContaining("the disk is full") };
  expect(await next(client.events(session), "storage_failed")).toMatchObject({ error });
  expect(await client.call("agent:getSession", session)).toMatchObject({ status: "idle", storageError: error });
  await client.call("agent:interrupt", session);
  if (what === "Stop") await expect.poll(() => request?.aborted).toBe(true);

  limitFiles("unlimited");
  const { seq, ...result } = await next(client.events(session), "result");
  expect(result).toMatchObject({ ok: false, error });
  await client.call("agent:send", { ...session, text: "Again" });
  expect(await next(client.events({ ...session, after: seq }), "result")).toMatchObject({ ok: true, text: "Back." });
  expect(await client.call("agent:getSession", session)).not.toHaveProperty("storageError");
});
