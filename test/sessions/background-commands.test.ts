import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { engineNameSchema } from "../../src/contracts/sessions.ts";
import { byTag, calls, collect, lastRequest, ofType, runs, startWorld } from "../support/host.ts";
import { isAlive } from "../support/processes.ts";
import { tempFolder } from "../support/sandbox.ts";

const SERVER = "sh -c 'echo $$ > pid; exec sleep 100'";

async function pidIn(project: string) {
  const file = join(project, "pid");
  await expect.poll(() => existsSync(file) && readFileSync(file, "utf8")).toMatch(/\n/);
  return Number(readFileSync(file, "utf8"));
}

async function withServer(engine) {
  const start =
    engine === "light"
      ? runs(`${SERVER} > /dev/null 2>&1 &`)
      : calls("Bash", { command: SERVER, run_in_background: true });
  const world = await startWorld(byTag({ serve: [start] }));
  const { mock } = world.config.providers;
  const thinker = {
    contextWindow: 100_000,
    maxOutput: 4000,
    quirks: { reasoningControl: "reasoning_effort" },
    price: { input: 1, output: 2 },
  };
  world.writeConfig({ ...world.config, providers: { mock, second: { ...mock, models: { thinker } } } });
  const host = await world.openHost();
  const session = await host.sessions.create({ engine, cwd: world.project, permissionMode: "bypassPermissions" });
  await session.send("#serve").result();
  return { world, session, pid: await pidIn(world.project) };
}

test.each(engineNameSchema.options)(
  "%s: a change of model or effort applies, and spares a background command",
  async (engine) => {
    const { world, session, pid } = await withServer(engine);
    const before = world.provider.requests.length;
    await session.send("One", { model: "mock/other" }).result();
    expect(lastRequest(world).body).toMatchObject({ model: "other" });
    await session.send("Two", { model: "second/thinker", effort: "low" }).result();
    expect(lastRequest(world).body).toMatchObject({ model: "thinker", reasoning_effort: "low" });
    await session.update({ effort: "high" });
    const events = await collect(session.send("Three"));
    expect(lastRequest(world).body).toMatchObject({ model: "thinker", reasoning_effort: "high" });
    expect(ofType(events, "usage")).toMatchObject([{ model: "second/thinker" }]);
    expect(world.provider.requests).toHaveLength(before + 3);
    if (engine === "claude-sdk") expect((await session.send("/context").result()).text).toContain("/ 100k");
    expect(isAlive(pid)).toBe(true);
    await session.close();
    await expect.poll(() => isAlive(pid)).toBe(false);
  },
);

test("an idle light session shows what it left running, until that ends or any process stops it", async () => {
  const { world, session, pid } = await withServer("light");
  expect(ofType(await collect(session.send("One", { model: "mock/other" })), "notice")).toEqual([]);
  const elsewhere = await (await world.openHost()).sessions.get(session.id);
  expect(await elsewhere.backgroundWork()).toEqual([expect.stringContaining("sleep 100")]);
  await elsewhere.interrupt();
  await expect.poll(() => isAlive(pid)).toBe(false);
  await expect.poll(() => session.backgroundWork()).toEqual([]);

  rmSync(join(world.project, "pid"));
  await session.send("#serve").result();
  process.kill(await pidIn(world.project));
  const statuses = async () => ofType((await session.history()).events, "task_finished").map(({ status }) => status);
  await expect.poll(statuses).toEqual(["stopped", "completed"]);
});

test.each(engineNameSchema.options)("%s: a change that needs a new agent says what it stops", async (engine) => {
  const { session, pid } = await withServer(engine);
  await session.update({ cwd: tempFolder() });
  const events = await collect(session.send("Go on"));
  expect(ofType(events, "notice").map(({ code }) => code)).toContain("background_stopped");
  expect(isAlive(pid)).toBe(false);
});
