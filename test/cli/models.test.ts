import { expect, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { KEY, startUpstream, stoppedServerUrl } from "../support/gateway.ts";
import { createSandbox } from "../support/sandbox.ts";

test("with no provider, it says how to set each one up", async () => {
  expect(await runCli(createSandbox(), ["models"])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/No provider is set up.*set DEEPSEEK_API_KEY/s),
  });
});

test("lists configured, served and catalogued models, and a provider that is down does not hide them", async () => {
  const models = { big: { contextWindow: 200_000, price: { input: 1, output: 2.5 } } };
  const work = await startUpstream([], { models }, { models: ["served"] });
  const sandbox = createSandbox({ ANTHROPIC_API_KEY: KEY });
  sandbox.writeConfig({ providers: { work: work.config, down: { baseUrl: await stoppedServerUrl() } } });
  const { code, stdout } = await runCli(sandbox, ["models"]);
  expect(code).toBe(0);
  for (const line of [/^work\/big +200,000 +config +1.00 +2.50$/m, /^work\/served +\?/m, /^anthropic\/claude-/m]) {
    expect(stdout).toMatch(line);
  }
  expect(stdout).toMatch(/^down: .*not answering/m);

  const json = await runCli(sandbox, ["models", "work", "--json"]);
  expect(JSON.parse(json.stdout).providers).toMatchObject([{ id: "work", models: { length: 2 } }]);
  expect(stdout + json.stdout).not.toContain(KEY);
});

test("a long list keeps the newest models and the user's own, and marks one that is retired", async () => {
  const sandbox = createSandbox({ OPENAI_API_KEY: KEY, DEEPSEEK_API_KEY: KEY });
  sandbox.writeConfig({ providers: { openai: { models: { o1: {} } } } });
  const { stdout } = await runCli(sandbox, ["models"]);
  expect(stdout).toMatch(/^openai\/o1 .* retired 2026-10-23, use gpt-6.1-sol$.*^openai\/gpt-6.3-astra /ms);
  expect(stdout).not.toMatch(/gpt-5.2|deepseek-chat/);
});

test("a bad config or a missing key exits with 2", async () => {
  const sandbox = createSandbox();
  expect(await runCli(sandbox, ["models", "groq"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("GROQ_API_KEY"),
  });
  sandbox.writeConfig({ provider: {} });
  expect(await runCli(sandbox, ["models"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('config.json:2: provider: unknown field. Did you mean "providers"?'),
  });
});
