import { join } from "node:path";
import { query } from "@anthropic-ai/claude-agent-sdk";
import { expect, test } from "vitest";
import { buildProviderEnv } from "../../src/engines/claude-sdk/provider-env.ts";
import { startCore, startUpstream } from "../support/gateway.ts";
import { createSandbox, writeFiles } from "../support/sandbox.ts";
import { callChunk, chunk } from "./harness.ts";

/** The SDK with nothing turned off: system messages, tool search, betas and all its own tool schemas. */
async function runStockSdk(sandbox, settings, model, script, dialect) {
  const upstream = await startUpstream(
    script,
    { ...settings, models: { [model]: { contextWindow: 200_000, reasoning: true } } },
    { dialect },
  );
  const { open } = await startCore({ providers: { work: upstream.config } });
  const { route } = await open({ model: `work/${model}` });
  const env = {
    ...sandbox.env,
    ANTHROPIC_BASE_URL: route.baseUrl,
    ANTHROPIC_API_KEY: route.token,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  };
  const messages = [];
  const options = { cwd: sandbox.project, env, model, permissionMode: "default", settingSources: [] };
  for await (const message of query({ prompt: "Read the note", options })) messages.push(message);
  expect(upstream.rejections).toEqual([]);
  expect(messages.at(-1)).toMatchObject({ type: "result", is_error: false, result: "Done" });
  return { upstream, messages };
}

test.each([
  ["Anthropic", { preset: "anthropic", format: "anthropic" }, "claude-opus-5-6", "standard"],
  ["an Anthropic-format vendor", { preset: "zai", format: "anthropic" }, "glm-5", "anthropic-compatible"],
  ["OpenRouter", { preset: "openrouter", format: "openai-chat" }, "anthropic/claude-sonnet-4.6", "openrouter"],
  ["Moonshot", { preset: "moonshot", format: "openai-chat" }, "kimi-k2.5", "moonshot"],
  ["Azure", { preset: "azure", format: "openai-responses" }, "gpt-5.2", "azure"],
])("the stock SDK carries reasoning and call ids back to %s", async (_, settings, model, dialect) => {
  const sandbox = createSandbox();
  writeFiles(sandbox.project, { "note.txt": "a short note" });
  const toolCalls = [{ name: "Read", input: { file_path: join(sandbox.project, "note.txt") } }];
  const script = [{ thinking: "Plan it", toolCalls }, { text: "Done" }];
  const { upstream } = await runStockSdk(sandbox, settings, model, script, dialect);
  expect(upstream.requests[1].messages[1].thinking).toBe("Plan it");
  expect(upstream.requests[1].toolResults[0].text).toContain("a short note");
});

test("cut-arguments: the stock SDK runs nothing, and asks the model to go on", async () => {
  const cut = { chunks: [callChunk(0, "a", "Bash", '{"command":"echo ran'), chunk({}, "tool_calls")] };
  const { upstream, messages } = await runStockSdk(createSandbox(), {}, "big", [cut, { text: "Done" }]);
  expect(upstream.requests[1].toolResults).toEqual([]);
  expect(JSON.stringify(messages)).not.toContain("echo ran");
});

test("the SDK is told which Claude is behind a deployment, and the provider gets the deployment's name", async () => {
  const sandbox = createSandbox();
  const models = { prod: { baseModel: "claude-opus-5-6" } };
  const upstream = await startUpstream([{ text: "Done" }], { format: "anthropic", models });
  const { core } = await startCore({ providers: { work: upstream.config } });
  const { env } = await buildProviderEnv(core.gateway, { model: "work/prod" });
  const options = { cwd: sandbox.project, env: { ...sandbox.env, ...env }, settingSources: [] };
  const messages = [];
  for await (const message of query({ prompt: "Hi", options })) messages.push(message);
  expect(messages).toContainEqual(expect.objectContaining({ subtype: "init", model: "claude-opus-5-6" }));
  expect(messages.at(-1)).toMatchObject({ is_error: false, result: "Done" });
  expect(upstream.requests).toMatchObject([{ model: "prod", body: { thinking: { type: "adaptive" } } }]);
});
