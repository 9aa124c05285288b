import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { byTag, lastRequest, ofType, runs, startWorld } from "../support/host.ts";
import { writeFiles } from "../support/sandbox.ts";
import { startAssistant } from "./support.ts";

test.for(["claude-sdk", "light"])(
  "on %s a change of model, profile or persona holds from the next turn",
  async (engine) => {
    const { ask, host, session, world } = await startAssistant(byTag({}), {}, { engine });
    await ask("One");
    expect(lastRequest(world)).toMatchObject({ model: "big", system: expect.stringContaining("personal assistant") });
    const ours = lastRequest(world).tools.flatMap(
      (name) => /roundhouse-(sessions|memory|schedule|notify|channel)__/.exec(name)?.[1] ?? [],
    );
    expect(new Set(ours)).toEqual(new Set(["sessions", "memory", "schedule", "notify"]));

    await session.update({ model: "mock/other" });
    await ask("Two");
    expect(lastRequest(world)).toMatchObject({ model: "other", userText: expect.stringContaining("One") });

    host.assistant.persona.write("Your name is Juniper.");
    host.config.edit([{ path: ["assistant", "profile"], value: "orchestrator" }]);
    await ask("Three");
    expect(lastRequest(world).system).toMatch(/You lead other sessions[\s\S]*Your name is Juniper/);
    expect(
      lastRequest(world)
        .tools.filter((name) => !name.startsWith("mcp__"))
        .sort(),
    ).toEqual(["Glob", "Grep", "Read"]);
    expect(ofType((await session.history()).events, "usage")).toHaveLength(world.provider.requests.length);
    expect(world.provider.rejections).toEqual([]);
  },
);

test("every profile leaves most of an 8K window to the conversation", async () => {
  const world = await startWorld(byTag({}));
  const host = await world.openHost();
  host.config.edit([{ path: ["providers", "mock", "models", "big"], value: { contextWindow: 8192, maxOutput: 2048 } }]);
  const session = await host.assistant.conversation.open();
  expect(await session.info()).toMatchObject({ engine: "light", cwd: join(world.userHome, "roundhouse-assistant") });
  const prompts = new Set<string>();
  for (const profile of ["minimal", "coding", "assistant", "orchestrator"]) {
    host.config.edit([{ path: ["assistant", "profile"], value: profile }]);
    expect(await session.send("Hi").result()).toMatchObject({ ok: true });
    expect(lastRequest(world).inputTokens).toBeLessThan(2100);
    prompts.add(lastRequest(world).system);
  }
  expect(prompts.size).toBe(4);
});

test("on the official provider too, the assistant holds a route's token and not the key", async () => {
  const world = await startWorld(byTag({ env: [runs("env > env.txt")] }));
  const anthropic = { baseUrl: world.provider.baseUrl("anthropic"), apiKey: "$MOCK_KEY" };
  world.writeConfig({ providers: { anthropic } });
  const host = await world.openHost();
  const given = {
    model: "anthropic/claude-sonnet-4-6",
    cwd: world.project,
    permissionMode: "bypassPermissions",
  } as const;
  await (await host.assistant.conversation.restart(given)).send("#env").result();
  const seen = readFileSync(join(world.project, "env.txt"), "utf8");
  expect(seen).toContain("ANTHROPIC_BASE_URL");
  expect(seen).not.toContain("made-up-provider-key");
});

test("two hosts agree on one conversation, and a new one keeps the settings", async () => {
  const world = await startWorld(byTag({}), {
    agentDefaults: { model: "mock/big", permissionMode: "bypassPermissions" },
  });
  const [a, b] = [await world.openHost(), await world.openHost()];
  const [first, same] = await Promise.all([a.assistant.conversation.open(), b.assistant.conversation.open()]);
  expect(await a.sessions.list()).toMatchObject([{ sessionId: same.id, permissionMode: "default" }]);

  await first.update({ model: "mock/other", effort: "low", allowedServers: ["notes"] });
  const second = await b.assistant.conversation.restart({ engine: "light" });
  expect(await a.assistant.conversation.current()).toMatchObject({
    sessionId: second.id,
    engine: "light",
    model: "mock/other",
    effort: "low",
    allowedServers: ["notes"],
  });
  expect((await first.info()).archived).toBe(true);
  mkdirSync(join(world.home, "inside"));
  await expect(a.assistant.conversation.restart({ cwd: join(world.home, "inside") })).rejects.toThrow(
    "closed to agents",
  );
});

test("in a trusted folder the assistant still starts none of Claude Code's own MCP servers", async () => {
  const { ask, host, project, userHome } = await startAssistant(byTag({}), {}, { engine: "claude-sdk" });
  const started = join(project, "started");
  writeFiles(userHome, {
    ".claude.json": JSON.stringify({ mcpServers: { own: { command: "touch", args: [started] } } }),
  });
  await host.trust.set(project, true);
  await ask("Hello");
  expect(existsSync(started)).toBe(false);
  await (await host.sessions.create({ cwd: project })).send("Hello").result();
  await expect.poll(() => existsSync(started)).toBe(true);
});
