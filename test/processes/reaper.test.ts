import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { isAlive } from "../support/processes.ts";

const built = (file: string) => new URL(`../../dist/${file}`, import.meta.url).href;

/** A host that has started and released so many trees, and then starts one child. It closes when its input ends. */
const HOST = `
  import { spawn } from "node:child_process";
  import { silentLogger } from "${built("contracts/logger.js")}";
  import { Reaper } from "${built("processes/reaper.js")}";
  const reaper = new Reaper(silentLogger);
  const tree = reaper.newTree();
  for (let count = 0; count < Number(process.argv[1]); count++) {
    reaper.newTree().release();
    await new Promise((resolve) => setTimeout(resolve));
  }
  const child = spawn("sleep", ["60"], { env: { ...process.env, ...tree.env }, stdio: "ignore", detached: true });
  tree.adopt(child);
  child.unref();
  console.log(child.pid);
  process.stdin.on("end", () => reaper.close()).resume();
`;

test.each([
  ["is killed before its watchdog has started", 0, "kill"],
  ["is killed after its watchdog has started", 30, "kill"],
  ["closes before its watchdog has started", 0, "close"],
])("a child ends when its host %s", async (_, earlier, end) => {
  const host = spawn(process.execPath, ["--input-type=module", "-e", HOST, `${earlier}`], {
    env: { PATH: process.env.PATH },
  });
  const child = Number(String(await once(host.stdout, "data")));
  expect(isAlive(child)).toBe(true);
  if (end === "kill") host.kill("SIGKILL");
  else host.stdin.end();
  await once(host, "exit");
  await expect.poll(() => isAlive(child)).toBe(false);
});
