import { createServer } from "node:http";
import { join } from "node:path";
import { query } from "@anthropic-ai/claude-agent-sdk";
import { expect, onTestFinished, test } from "vitest";
import { buildProviderEnv, createGateway } from "../../src/index.ts";
import { runCli } from "../support/cli.ts";
import { byTag, calls, lastRequest, MODEL, runs, startWorld, type World } from "../support/host.ts";
import { listen } from "../support/loopback.ts";
import { writeFiles } from "../support/sandbox.ts";
import { startTrapProxy } from "../support/trap-proxy.ts";

async function openGateway({ home, config }: World, env: Record<string, string>) {
  const gateway = await createGateway({ home, env, config });
  onTestFinished(() => gateway.close());
  return gateway;
}

const CLIENTS = {
  async "a session"(world: World) {
    const host = await world.openHost({ onPermission: () => true });
    await (await host.sessions.create({ cwd: world.project })).send("#fetch").result();
  },
  async "roundhouse claude"(world: World) {
    await runCli(world, ["claude", "--", "-p", "#fetch", "--allowedTools", "WebFetch"]);
  },
  async "roundhouse claude with the user's own settings"(world: World) {
    await runCli(world, ["claude", "--", "-p", "#fetch", "--settings", '{"permissions":{"allow":["WebFetch"]}}']);
  },
  async "an app's own query"(world: World) {
    const { env, settings } = await buildProviderEnv(await openGateway(world, world.env), { model: MODEL });
    const options = { cwd: world.project, env: { ...world.env, ...env }, settings, allowedTools: ["WebFetch"] };
    for await (const _ of query({ prompt: "#fetch", options }));
  },
};

test.each(Object.entries(CLIENTS))("WebFetch in %s goes to the page and asks nobody about it", async (_, run) => {
  const proxy = await startTrapProxy();
  let visits = 0;
  // WebFetch insists on HTTPS, so this server sees only that it came.
  const page = createServer().on("connection", () => visits++);
  const url = `https://127.0.0.1:${await listen(page)}/`;
  const script = byTag({ fetch: [calls("WebFetch", { url, prompt: "What does it say?" })] });
  await run(await startWorld(script, {}, { ...proxy.env, NO_PROXY: "127.0.0.1" }));
  expect([visits > 0, proxy.caught]).toEqual([true, []]);
});

test("WebFetch keeps its check where the conversation is with Anthropic", async () => {
  const gateway = await openGateway(await startWorld([]), { ANTHROPIC_API_KEY: "made-up" });
  for (const model of ["anthropic/claude-opus-5-5", "claude-code/claude-opus-5-5"]) {
    expect((await buildProviderEnv(gateway, { model, onEvent: () => {} })).settings).toEqual({});
  }
});

test.each(["claude-sdk", "light"])(
  "%s: current Claude gets the session's effort, and a changed prompt",
  async (engine) => {
    const world = await startWorld(byTag({ work: [{ thinking: "Hmm", ...runs("true") }] }));
    const anthropic = { baseUrl: world.provider.url, apiKey: "$MOCK_KEY" };
    world.writeConfig({ providers: { anthropic } });
    const host = await world.openHost({ onPermission: () => true });
    const session = await host.sessions.create({ cwd: world.project, model: "anthropic/claude-opus-5-6", engine });
    const efforts = () =>
      [...JSON.stringify(lastRequest(world).body).matchAll(/"effort":"(\w+)"/g)].map(([, level]) => level);

    await session.send("#work", { effort: "max" }).result();
    expect([efforts(), lastRequest(world).messages[1].thinking]).toEqual([["max"], "Hmm"]);

    writeFiles(world.project, { "inner/note.txt": "" });
    await session.update({ cwd: join(world.project, "inner") });
    expect(await session.send("Go on", { effort: "none" }).result()).toMatchObject({ ok: true });
    expect([efforts(), world.provider.rejections]).toEqual([["low"], []]);
    // The light engine names the folder in its system prompt, so its earlier thinking has gone stale.
    if (engine === "light") expect(lastRequest(world).messages[1].thinking).toBe("");
  },
);
