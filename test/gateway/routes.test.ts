import { request } from "node:http";
import { describe, expect, test } from "vitest";
import { BUILT_IN_FORMATS } from "../../src/contracts/models.ts";
import { BACKGROUND_MODEL_ALIAS, ROUTE_TOKEN_HEADER } from "../../src/gateway/route.ts";
import { HELLO, KEY, MODELS, startCore, startGateway, startUpstream } from "../support/gateway.ts";
import { tempFolder, writeFiles } from "../support/sandbox.ts";

const hi = () => ({ text: "Hi" });

test.each(BUILT_IN_FORMATS)("serves %s to the official client, streamed and not", async (format) => {
  const reply = { text: "Reading.", toolCalls: [{ name: "Read", input: { path: "a.txt" } }] };
  const { client, upstream } = await startGateway(() => reply, { provider: { format } });
  const question = { ...HELLO, tools: [{ name: "Read", input_schema: { type: "object" as const, properties: {} } }] };

  for (const message of [
    await client.messages.stream(question).finalMessage(),
    await client.messages.create(question),
  ]) {
    expect(message).toMatchObject({ stop_reason: "tool_use" });
    expect(message.content.filter(({ type }) => type !== "thinking")).toMatchObject([
      { type: "text", text: "Reading." },
      { type: "tool_use", name: "Read", input: { path: "a.txt" } },
    ]);
  }
  expect(upstream.rejections).toEqual([]);
  expect(upstream.requests.map(({ key }) => key)).toEqual([KEY, KEY]);
});

describe("tokens", () => {
  test("are taken from any of three headers, and never sent upstream", async () => {
    const { ask, route, upstream } = await startGateway(hi, { provider: { format: "anthropic" } });
    const other = { "x-api-key": "something-else" };
    for (const headers of [
      {},
      { ...other, authorization: `Bearer ${route.token}` },
      { ...other, [ROUTE_TOKEN_HEADER]: route.token },
    ]) {
      expect((await ask({}, headers)).text).toBe("Hi");
    }
    expect(JSON.stringify(upstream.requests)).not.toMatch(new RegExp(`${route.token}|something-else`));
  });

  test("guard everything but the health check", async () => {
    const { core, ask, upstream } = await startGateway(hi);
    expect(await ask({}, { "x-api-key": KEY })).toMatchObject({ status: 401, error: { type: "authentication_error" } });
    for (const path of ["/", "/v1/models", "/v1/messages", "/health/../v1/models"]) {
      expect((await fetch(core.gateway.url + path)).status).toBe(401);
    }
    expect(await (await fetch(`${core.gateway.url}/health`)).json()).toEqual({ status: "ok" });
    expect(upstream.requests).toEqual([]);
  });

  test("are checked before the body is read", async () => {
    const { core } = await startGateway(hi);
    const outgoing = request(`${core.gateway.url}/v1/messages`, {
      method: "POST",
      headers: { "content-length": 1000 },
    });
    const status = await new Promise((resolve) => outgoing.on("response", (r) => resolve(r.statusCode)).flushHeaders());
    outgoing.on("error", () => {}).destroy();
    expect(status).toBe(401);
  });

  test("die with their route, which aborts its requests and spares other routes", async () => {
    let signal: AbortSignal | undefined;
    const { route, ask, open } = await startGateway((_, hangUp) => {
      if (signal) return hi();
      signal = hangUp;
      return new Promise(() => {});
    });
    const other = await open();
    const pending = ask();
    await expect.poll(() => signal).toBeDefined();
    route.close();

    expect((await pending).error.message).toContain("closed");
    await expect.poll(() => signal?.aborted).toBe(true);
    expect((await ask()).status).toBe(401);
    expect((await other.ask()).text).toBe("Hi");
  });
});

describe("the model of a request", () => {
  test("follows from its class and the name it asks for, and no other provider is reached", async () => {
    const other = await startUpstream(hi);
    const { ask, upstream, eventsOf } = await startGateway(() => ({ text: "Two words were said." }), {
      provider: { background: "work/small", models: { ...MODELS, third: MODELS.big } },
      config: { providers: { other: other.config } },
    });
    for (const [requestClass, model, expected] of [
      ["main", "big", "big"],
      ["main", "claude-opus-5-6", "big"],
      ["main", "claude-haiku-5-5", "big"],
      ["main", "other/big", "big"],
      ["main", "", "big"],
      ["main", "third", "third"],
      ["auxiliary", "big", "small"],
      ["auxiliary", BACKGROUND_MODEL_ALIAS, "small"],
      ["subagent", "big", "big"],
      ["subagent", "claude-sonnet-4-6", "big"],
      ["subagent", "claude-haiku-5-5", "small"],
      ["subagent", BACKGROUND_MODEL_ALIAS, "small"],
      ["compaction", "big", "big"],
      ["compaction", BACKGROUND_MODEL_ALIAS, "big"],
    ]) {
      await ask({ model }, { "x-claude-code-request-class": requestClass });
      expect(upstream.requests.splice(0), `${requestClass} ${model}`).toMatchObject([{ model: expected }]);
      expect(eventsOf("usage").at(-1)).toMatchObject({ model: `work/${expected}`, requestClass });
    }
    expect(other.requests).toEqual([]);
  });

  test.each([
    ["anthropic", "claude-haiku-5-5"],
    [undefined, "claude-sonnet-4-6"],
  ])("on a Claude route with preset %s is %s when it asks for Haiku", async (preset, expected) => {
    const models = { "claude-sonnet-4-6": MODELS.big };
    const { ask, upstream } = await startGateway(hi, {
      provider: { format: "anthropic", preset, models },
      route: { model: "work/claude-sonnet-4-6" },
    });
    await ask({ model: "claude-haiku-5-5" }, { "x-claude-code-request-class": "auxiliary" });
    expect(upstream.requests.map((sent) => sent.model)).toEqual([expected]);
  });

  test("stays with a session on another provider than the default model's", async () => {
    const cloud = await startUpstream(hi);
    const agentDefaults = { model: "cloud/big", background: "cloud/small", fallback: ["cloud/big"] };
    const { ask } = await startGateway(() => ({ error: "server" }), {
      config: { providers: { cloud: cloud.config }, agentDefaults },
    });
    expect((await ask()).status).toBe(502);
    expect((await ask({}, { "x-claude-code-request-class": "auxiliary" })).status).toBe(502);
    expect(cloud.requests).toEqual([]);
  });
});

test("a route lists only its own models", async () => {
  const other = await startUpstream(hi);
  const { client } = await startGateway(hi, {
    config: { providers: { other: other.config } },
    route: { background: "work/small" },
  });
  expect((await client.models.list()).data.map(({ id }) => id)).toEqual(["work/big", "work/small"]);
});

test("replayed calls answer the next main request, once, without the model", async () => {
  const { route, client, ask, upstream } = await startGateway(hi);
  route.replay([{ toolUseId: "toolu_again", toolName: "Bash", input: { command: "ls" } }]);

  expect((await ask({}, { "x-claude-code-request-class": "auxiliary" })).text).toBe("Hi");
  expect((await client.messages.stream(HELLO).finalMessage()).content).toMatchObject([
    { type: "tool_use", id: "toolu_again", name: "Bash", input: { command: "ls" } },
  ]);
  expect(upstream.requests).toHaveLength(1);
  expect((await ask()).text).toBe("Hi");
});

test("an open route follows the config file and the saved keys", async () => {
  const upstream = await startUpstream(hi);
  const home = tempFolder();
  const save = (apiKey?: string) =>
    writeFiles(home, { "config.json": JSON.stringify({ providers: { work: { ...upstream.config, apiKey } } }) });
  save();
  const { core, open } = await startCore(undefined, { home });
  const { ask, route } = await open();
  const keyUsed = () => ask().then(() => upstream.requests.at(-1)?.key);
  expect(await keyUsed()).toBeUndefined();

  const saved = core.providers.savedKeys.add("work", "sk-made-up-pasted");
  expect(await keyUsed()).toBe("sk-made-up-pasted");
  core.providers.savedKeys.remove(saved.id);
  save("sk-made-up-edited");
  await expect.poll(keyUsed).toBe("sk-made-up-edited");
  expect(route.routing.model.provider.keys).toHaveLength(1);
});

test("a route is refused at once for an unknown provider, a missing key or a closed gateway", async () => {
  const { core, open } = await startGateway(hi);
  await expect(open({ model: "nowhere/big" })).rejects.toThrow('Unknown provider "nowhere"');
  await expect(open({ model: "deepseek/deepseek-flash" })).rejects.toThrow(
    'API key not configured for provider "deepseek"',
  );
  await core.close();
  await expect(open()).rejects.toMatchObject({ code: "closed" });
});

test("a listener that throws does not fail the request", async () => {
  const onEvent = () => {
    throw new Error("a bug in the app");
  };
  const { ask } = await startGateway(hi, { route: { onEvent } });
  expect((await ask()).types.at(-1)).toBe("message_stop");
});
