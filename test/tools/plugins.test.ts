import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agentsOf, isAlive, procFolder } from "../support/processes.ts";
import { need } from "../support/requirements.ts";
import { writeFiles } from "../support/sandbox.ts";
import { call, startToolWorld } from "./support.ts";

const plugin = (name: string, input = {}) => call("roundhouse-plugins", name, input);

function addPlugin(home: string, name: string, script: string, manifest = {}) {
  writeFiles(join(home, "plugins", name), {
    "plugin.json": JSON.stringify({ description: name, command: ["sh", "main.sh"], ...manifest }),
    "main.sh": script,
  });
}

test("a folder becomes a tool with no restart, and its arguments pass through no shell", async (context) => {
  need(context, procFolder, "Linux's /proc");
  const world = await startToolWorld();
  const { session } = await world.open();
  await world.turn(session);
  const agents = agentsOf();
  await world.turn(session);
  expect(agentsOf()).toEqual(agents);

  const inputSchema = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
  addPlugin(world.home, "say", 'cat; echo "$ROUNDHOUSE_PROJECT|$MOCK_KEY"', { inputSchema });
  const text = '$(touch made) `touch made`; "é"';
  const { texts, dialogs } = await world.turn(session, plugin("say", { text }), plugin("say", { text: {}, other: 2 }));
  expect(texts[0]).toBe(`${JSON.stringify({ text })}\n${world.project}|`);
  expect(texts[1]).toMatch(/Invalid arguments: text: .*other/);
  expect(dialogs[0]).toMatchObject({ toolName: "mcp__roundhouse-plugins__say", input: { text } });
  expect(existsSync(join(world.home, "plugins/say/made"))).toBe(false);

  rmSync(join(world.home, "plugins/say"), { recursive: true });
  expect((await world.turn(session)).offered.join()).not.toContain("plugins");
});

test("a plugin has a time limit and an output limit, leaves nothing running, and says why it failed", async (context) => {
  need(context, procFolder, "Linux's /proc");
  const world = await startToolWorld();
  const { home } = world;
  const unasked = { needsPermission: false };
  addPlugin(home, "slow", "sleep 600", { ...unasked, timeout: 0.3 });
  addPlugin(home, "loud", "yes", unasked);
  addPlugin(home, "messy", "sleep 600 & echo $! > pid; echo done", unasked);
  addPlugin(home, "failing", "echo half; echo why >&2; exit 2", unasked);
  addPlugin(home, "absent", "", { ...unasked, command: ["no-such-program"] });
  addPlugin(home, "typo", "", { timeuot: 1 });
  addPlugin(home, "line", "", { command: "sh main.sh" });
  const { host, session } = await world.open();
  const { texts, results, notices, dialogs } = await world.turn(
    session,
    ...["slow", "loud", "messy", "failing", "absent"].map((name) => plugin(name)),
  );
  expect(texts).toEqual([
    "It was stopped at its time limit of 0.3 s.",
    expect.stringContaining("output limit of 50000 bytes"),
    "done",
    "half\n\nsh ended with exit code 2\nwhy",
    expect.stringContaining('"no-such-program" was not found'),
  ]);
  expect(texts[1].length).toBeLessThan(50_100);
  expect(results.map(({ isError }) => isError)).toEqual([true, true, false, true, true]);
  expect(isAlive(Number(readFileSync(join(home, "plugins/messy/pid"), "utf8")))).toBe(false);
  expect(dialogs).toEqual([]);
  expect(notices).toEqual([
    expect.stringMatching(/"line".*plugin.json:1: command: expected a list/),
    expect.stringMatching(/"typo".*Did you mean "timeout"/),
  ]);
  expect((await host.tools.overview()).plugins.filter(({ problem }) => problem)).toHaveLength(2);
});

test("interrupting a turn ends its plugin", async (context) => {
  need(context, procFolder, "Linux's /proc");
  const world = await startToolWorld();
  addPlugin(world.home, "slow", "echo $$ > next; mv next pid; sleep 600");
  const { session } = await world.open();
  world.queue.push(plugin("slow"));
  const turn = session.send("Go");
  const file = join(world.home, "plugins/slow/pid");
  await expect.poll(() => existsSync(file)).toBe(true);
  await session.interrupt();
  expect(await turn.result()).toMatchObject({ outcome: "interrupted" });
  await expect.poll(() => isAlive(Number(readFileSync(file, "utf8"))), { timeout: 30_000 }).toBe(false);
});
