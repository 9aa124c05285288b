import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ConfigSource } from "../../src/config/config-source.ts";
import { routingNotices } from "../../src/engines/routing-notices.ts";
import { bundledCatalogue } from "../../src/providers/catalogue/stored.ts";
import { tableSchema } from "../../src/providers/catalogue/table.ts";
import { likelyModel } from "../../src/providers/likely-model.ts";
import { PRESETS } from "../../src/providers/presets.ts";
import { ProviderRegistry } from "../../src/providers/registry.ts";
import { UpstreamClient } from "../../src/providers/upstream.ts";
import { KEY, startCore, startRawUpstream } from "../support/gateway.ts";
import { startServer } from "../support/loopback.ts";
import { tempFolder, writeFiles } from "../support/sandbox.ts";

const HOSTED = { baseUrl: "http://llm.example.invalid/v1", apiKey: KEY };
const KEYS = Object.fromEntries(
  [...PRESETS.values()].flatMap(({ keyVariables }) => keyVariables.map((name) => [name, KEY])),
);
const TO_MAX = ["low", "medium", "high", "xhigh", "max"];

/** Whatever it sends goes to a proxy on loopback, which plays a host with these models. */
async function registryOf(providers: object = {}, listed?: object[]) {
  const asked: string[] = [];
  const proxy = await startServer(({ url = "" }, response) => {
    asked.push(url);
    response.writeHead(listed ? 200 : 404).end(JSON.stringify({ data: listed }));
  });
  const upstream = new UpstreamClient({ env: { ALL_PROXY: proxy } });
  onTestFinished(() => upstream.close());
  const home = tempFolder();
  const config = ConfigSource.load({ home, config: { providers: { host: HOSTED, ...providers } } });
  return Object.assign(new ProviderRegistry({ config, env: KEYS, upstream, home }), { asked, home });
}

function today(date: string) {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(date) });
  onTestFinished(() => void vi.useRealTimers());
}

describe("the bundled table", () => {
  const { table } = bundledCatalogue();

  test("is valid, has models for each preset that names it, and a current successor for each retired one", () => {
    expect(tableSchema.parse(table)).toEqual(table);
    for (const { catalogue } of PRESETS.values()) {
      if (catalogue) expect(bundledCatalogue().models(catalogue), catalogue).not.toEqual([]);
    }
    for (const [provider, rows] of Object.entries(table.providers)) {
      const successors = Object.values(rows).flatMap(({ retirement }) => retirement?.successor ?? []);
      expect(bundledCatalogue().models(provider)).toEqual(expect.arrayContaining(successors));
    }
  });

  test.each([
    ["anthropic/claude-opus-5-6", 1_000_000, 4],
    ["anthropic/claude-sonnet-4-5-20250929", 200_000, 3],
    ["openai/gpt-6.1-terra", 922_000, 1],
    ["openai/gpt-5.4-mini-2026-03-17", 272_000, 0.75],
    ["gemini/gemini-4-neon", 1_048_576, 3],
    ["moonshot/kimi-k3.1-pro", 1_048_576, 2],
    ["zai/glm-5.4", 1_000_000, 1.4],
    ["minimax/minimax-m4", 1_000_000, 0.8],
    ["deepseek/deepseek-v4-flash-0731", 1_000_000, 0.3],
  ])("gives %s its window and price, and asks no server", async (reference, contextWindow, input) => {
    const registry = await registryOf();
    const model = await registry.resolveModel(reference);
    expect(model).toMatchObject({ contextWindow, limitsFrom: "catalogue" });
    expect([registry.priceOf(model)?.input, registry.asked]).toEqual([input, []]);
  });

  test.each([
    ["deepseek/deepseek-flash", true],
    ["deepseek/deepseek-v4-pro", false],
    ["deepseek/deepseek-v5-flash", true],
    ["zai/glm-5.3", false],
    ["zai/glm-5.3-flash", true],
    ["zai/glm-5.5", true],
    ["zai/glm-4.7", false],
    ["host/zai-org/GLM-5.4", true],
    ["host/glm-5p3", false],
    ["host/deepseek-v4.1-flash", true],
    ["host/deepseek-v4-flash", false],
  ])("%s reads images: %s", async (reference, vision) => {
    expect((await (await registryOf()).resolveModel(reference)).vision).toBe(vision);
  });

  test.each([
    ["openai/gpt-5.5", ["none", "low", "medium", "high", "xhigh"]],
    ["openai/gpt-5.6-luna", ["none", ...TO_MAX]],
    ["openai/gpt-6-sol", ["none", ...TO_MAX]],
    ["openai/gpt-6.1-sol", TO_MAX],
    ["openai/gpt-6.4-luna", ["none", ...TO_MAX]],
    ["openai/gpt-7-astra", TO_MAX],
    ["openai/gpt-5.1-codex", ["low", "medium", "high"]],
    ["xai/grok-4.5", ["low", "medium", "high"]],
    ["xai/grok-4.7", ["low", "medium", "high", "xhigh"]],
    ["xai/grok-4.20-0309-reasoning", []],
    ["gemini/gemini-flash-latest", ["low", "medium", "high"]],
    ["gemini/gemini-flash-lite-latest", ["none", "low", "medium", "high"]],
    ["gemini/gemini-3-pro-preview", ["low", "high"]],
    ["host/us.anthropic.claude-opus-5-5-v1:0", TO_MAX],
    ["host/claude-opus-4-7@20260101", ["none", ...TO_MAX]],
  ])("%s takes the efforts %j", async (reference, levels) => {
    expect((await (await registryOf()).resolveModel(reference)).quirks.effortLevels).toEqual(levels);
  });

  test.each([
    ["openai", /^gpt-6.*-sol$/],
    ["deepseek", /^deepseek-flash$/],
    ["moonshotai", /^kimi-k3/],
  ])("leads someone new to %s to a current model", (provider, id) => {
    expect(likelyModel(bundledCatalogue().models(provider))).toMatch(id);
  });

  test("serves when the refreshed one is damaged or older", async () => {
    const older = { source: "old", date: "2020-01-01T00:00:00Z", providers: {} };
    for (const text of ["", '{"date":"2999-01-01T00:00:00Z","providers":{"zai":7}}', JSON.stringify(older)]) {
      const registry = await registryOf();
      writeFiles(registry.home, { "catalogue.json": text });
      expect(registry.catalogue.current).toBe(bundledCatalogue());
    }
  });
});

describe("a model that the table lacks", () => {
  test.each([
    ["openai/gpt-9", /^gpt-6/, 922_000],
    ["openai/gpt-9.1-terra", /-terra$/, 922_000],
    ["gemini/gemini-9-flash", /-flash$/, 1_048_576],
    ["zai/glm-9", /^glm-5/, 1_000_000],
    ["moonshot/kimi-k9", /^kimi-k3/, 1_048_576],
    ["minimax/MiniMax-M9", /^MiniMax-M4$/, 1_000_000],
    ["host/x-ai/grok-9", /^grok-4/, 500_000],
  ])("such as %s takes after %s, says so, and has no price", async (reference, relative, contextWindow) => {
    const registry = await registryOf();
    const routing = await registry.resolveRouting({ model: reference });
    const takesAfter = expect.stringMatching(relative);
    expect(routing.model).toMatchObject({ contextWindow, limitsFrom: "family", takesAfter });
    expect(routingNotices(routing)).toMatchObject([{ code: "family_limits", params: { takesAfter } }]);
    expect(registry.hasPrice(routing.model)).toBe(false);
  });

  test.each(["glm-3-turbo", "qwen9-7b", "deepseek-coder", "auto", "constructor", "9", "-".repeat(50_000)])(
    "takes after none if it is older, of another size or of no family (%#)",
    async (id) => {
      expect((await (await registryOf()).resolveModel(`host/${id}`)).limitsFrom).toBe("assumed");
    },
  );
});

describe("a retired model", () => {
  test("is listed until its day, and after that only if the config names it", async () => {
    const listed = async (providers = {}) =>
      (await (await registryOf(providers)).listModels("openai")).filter(
        ({ reference }) => reference === "openai/gpt-4o",
      );
    today("2027-01-13T23:00Z");
    const entry = { retirement: { date: "2027-01-14", successor: "gpt-6-luna" } };
    expect(await listed()).toMatchObject([entry]);
    vi.setSystemTime("2027-01-14T01:00Z");
    expect(await listed()).toEqual([]);
    expect(await listed({ openai: { models: { "gpt-4o": {} } } })).toMatchObject([entry]);
  });

  test("is announced with its successor, also as a snapshot or a fallback, but not on another host", async () => {
    today("2027-01-02");
    const registry = await registryOf();
    const fallback = ["openai/gpt-5-nano-2025-08-07", "openai/gpt-4.1", "host/deepseek-chat"];
    const notices = routingNotices(await registry.resolveRouting({ model: "deepseek/deepseek-chat", fallback }));
    expect(notices.map(({ text }) => text)).toEqual([
      "deepseek/deepseek-chat was retired on 2026-07-24. Its successor is deepseek/deepseek-flash.",
      "openai/gpt-5-nano-2025-08-07 was retired on 2026-12-11. Its successor is openai/gpt-6-luna.",
      "openai/gpt-4.1 will be retired on 2027-01-14. Its successor is openai/gpt-6-luna.",
    ]);
  });

  test("is named as the cause when its provider refuses it", async () => {
    today("2027-01-02");
    const { url } = await startRawUpstream((response) => {
      response.writeHead(400).end(JSON.stringify({ error: { message: "Model Not Exist" } }));
    });
    const deepseek = { baseUrl: url, apiKey: KEY, models: { "deepseek-reasoner": { contextWindow: 128_000 } } };
    const route = await (await startCore({ providers: { deepseek } })).open({ model: "deepseek/deepseek-reasoner" });
    expect((await route.ask()).error.message).toMatch(
      /Model Not Exist.*retired on 2026-07-24.*deepseek\/deepseek-flash/s,
    );
  });
});

describe("a hosted server of the user's choice", () => {
  test.each([
    { max_model_len: 32_768 },
    { context_length: 32_768 },
    { context_size: 32_768 },
    { max_input_tokens: 32_768 },
    { metadata: { context_length: 32_768 } },
    { meta: { n_ctx: 32_768, n_ctx_train: 262_144 } },
  ])("is believed over the table when it lists %j", async (fields) => {
    const registry = await registryOf({ zai: HOSTED }, [{ id: "glm-5.4", ...fields }]);
    for (const reference of ["host/glm-5.4", "zai/glm-5.4"]) {
      const limits = { contextWindow: 32_768, maxOutput: 8192, limitsFrom: "server" };
      expect(await registry.resolveModel(reference)).toMatchObject(limits);
    }
    expect(registry.asked).toEqual([`${HOSTED.baseUrl}/models`]);
  });

  test("gives the list of models, with their tiers and ends", async () => {
    const overrides = [
      { min_prompt_tokens: 1000, prompt: "0.000002" },
      { utc_start: 1, prompt: "0" },
    ];
    const registry = await registryOf({ host: { ...HOSTED, baseUrl: `${HOSTED.baseUrl}?api-version=2` } }, [
      { id: "gone", shutdown_date: "2020-01-01" },
      { id: "going", shutdown_date: "2999-01-01", pricing: { prompt: "0.000001", completion: "0.000005", overrides } },
    ]);
    const price = { input: 1, output: 5, tiers: [{ above: 1000, input: 2, output: 5 }] };
    expect(await registry.listModels("host")).toMatchObject([
      { reference: "host/going", price, retirement: { date: "2999-01-01" } },
    ]);
    expect(routingNotices(await registry.resolveRouting({ model: "host/gone" }))).toContainEqual(
      expect.objectContaining({ text: expect.stringContaining("host/gone was retired on 2020-01-01") }),
    );
    expect(registry.asked).toEqual([`${HOSTED.baseUrl}/models?api-version=2`]);
  });
});

test("a deployment has the limits, quirks and price of the model behind it, under its own name", async () => {
  const models = { prod: { baseModel: "gpt-6.1-sol" }, "gpt-6.1-sol": {} };
  const registry = await registryOf({ azure: { ...HOSTED, models } });
  const [deployment, model] = await Promise.all(Object.keys(models).map((id) => registry.resolveModel(`azure/${id}`)));
  expect(model).toMatchObject({ contextWindow: 922_000, quirks: { sampling: false, effortLevels: TO_MAX } });
  expect(deployment).toEqual({ ...model, id: "prod", reference: "azure/prod", baseId: "gpt-6.1-sol" });
  expect([registry.priceOf(deployment)?.input, registry.asked]).toEqual([2, []]);
});

test("DeepSeek costs half outside its peak hours", async () => {
  const registry = await registryOf();
  const model = await registry.resolveModel("deepseek/deepseek-v4-pro");
  const at = (time: string) =>
    registry.costOf(model, { input: 1e6, output: 0, cacheRead: 0, cacheWrite: 0 }, Date.parse(`2027-01-04T${time}Z`));
  expect(["00:59", "01:00", "04:00", "09:59"].map(at)).toEqual([0.66, 1.32, 0.66, 1.32]);
});
