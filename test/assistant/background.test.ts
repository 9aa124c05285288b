import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { byTag, calls } from "../support/host.ts";
import { inTurn, pairUser, startTelegramWorld, uses } from "./support.ts";

function isRunning(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test("an idle child's background command is shown, and stopped from a chat, by another host or by a deletion", async () => {
  const serve = { command: "echo $$ > pid; exec sleep 600", description: "Dev server", run_in_background: true };
  const { world, telegram } = await startTelegramWorld(
    byTag({
      go: inTurn(uses("sessions.start", { prompt: "#serve", engine: "claude-sdk" }), uses("sessions.wait")),
      serve: inTurn(calls("Bash", serve)),
    }),
  );
  const host = await world.openHost();
  const { assistant } = host;
  const first = await assistant.conversation.restart({
    engine: "light",
    cwd: world.project,
    permissionMode: "bypassPermissions",
  });
  await assistant.start();
  const ada = await pairUser(host, telegram);
  await first.send("#go").result();
  const child = await host.sessions.get((await assistant.tree(first.id))[1].sessionId);
  const file = join(world.project, "pid");
  async function runningPid() {
    await expect.poll(() => existsSync(file) && isRunning(Number(readFileSync(file, "utf8") || "NaN"))).toBe(true);
    return Number(readFileSync(file, "utf8"));
  }

  let pid = await runningPid();
  await assistant.conversation.restart();
  expect((await assistant.trees())[1][1]).toMatchObject({ status: "idle", background: ["Dev server"] });
  ada.says("/stop");
  await ada.sees("Stopped.");
  await expect.poll(() => isRunning(pid)).toBe(false);
  expect((await child.overview()).background).toEqual([]);

  await child.send("Again #serve").result();
  pid = await runningPid();
  const elsewhere = await (await world.openHost()).sessions.get(child.id);
  expect(await elsewhere.backgroundWork()).toEqual(["Dev server"]);
  await elsewhere.interrupt();
  await expect.poll(() => isRunning(pid)).toBe(false);

  await child.send("Once more #serve").result();
  pid = await runningPid();
  await first.delete();
  await expect.poll(() => isRunning(pid)).toBe(false);
});
