import { onTestFinished } from "vitest";
import { ConfigSource } from "../../../src/config/config-source.ts";
import type { FormatName } from "../../../src/contracts/models.ts";
import { ProviderRegistry } from "../../../src/providers/registry.ts";
import { UpstreamClient } from "../../../src/providers/upstream.ts";
import type { DialectName } from "../../../src/testing/dialects.ts";
import { type ScriptedAnswer, startScriptedProvider } from "../../../src/testing/index.ts";
import { tempFolder } from "../../support/sandbox.ts";
import { translate } from "../harness.ts";

type Row = readonly [preset: string, model: string, format: FormatName, dialect: DialectName];

/** Each preset against the scripted provider that plays its vendor. */
export const VENDORS: readonly Row[] = [
  ["anthropic", "claude-sonnet-4-6", "anthropic", "standard"],
  ["anthropic", "claude-haiku-4-5", "anthropic", "standard"],
  ["anthropic", "claude-opus-5-6", "anthropic", "standard"],
  ["zai", "glm-4.7", "anthropic", "anthropic-compatible"],
  ["openai", "gpt-5.2", "openai-responses", "standard"],
  ["azure", "gpt-5-mini", "openai-responses", "azure"],
  ["llamacpp", "qwen3", "openai-responses", "local"],
  ["gemini", "gemini-3-pro-preview", "gemini", "standard"],
  ["gemini", "gemini-2.5-flash", "gemini", "standard"],
  ["openai", "gpt-4.1", "openai-chat", "standard"],
  ["openai", "gpt-5", "openai-chat", "openai-reasoning"],
  ["azure", "gpt-4o", "openai-chat", "azure"],
  ["openrouter", "anthropic/claude-sonnet-4.5", "openai-chat", "openrouter"],
  ["mistral", "magistral-medium-latest", "openai-chat", "mistral"],
  ["deepseek", "deepseek-reasoner", "openai-chat", "deepseek"],
  ["cerebras", "gpt-oss-120b", "openai-chat", "cerebras"],
  ["moonshot", "kimi-k2.5", "openai-chat", "moonshot"],
  ["zai", "glm-5.3", "openai-chat", "zai"],
  ["groq", "llama-3.3-70b-versatile", "openai-chat", "text-only"],
  ["llamacpp", "qwen3", "openai-chat", "local"],
];

export async function startVendor([preset, id, format, dialect]: Row) {
  let next: ScriptedAnswer = {};
  // Claude's signatures hold across its models.
  const secret = preset === "anthropic" ? preset : undefined;
  const provider = await startScriptedProvider({ script: () => next, dialect, secret });
  onTestFinished(() => provider.close());
  const home = tempFolder();
  const models = { [id]: { contextWindow: 200_000, price: { input: 1, output: 1 } } };
  const config = { providers: { [preset]: { format, baseUrl: provider.baseUrl(format), apiKey: "made-up", models } } };
  const upstream = new UpstreamClient({ env: {} });
  const registry = new ProviderRegistry({ config: ConfigSource.load({ home, config }), env: {}, upstream, home });
  const model = await registry.resolveModel(`${preset}/${id}`);

  /** The vendor's own stream for an answer. Throws if it refuses the request. */
  async function send(request: object, answer: ScriptedAnswer) {
    next = answer;
    const exchange = translate({ model: "any", ...request }, model);
    const headers = { ...exchange.headers, [model.provider.authHeader]: "Bearer made-up" };
    const response = await fetch(exchange.url, { method: "POST", headers, body: new Uint8Array(exchange.body) });
    const bytes = Buffer.from(await response.arrayBuffer());
    if (!response.ok) throw new Error(`${preset}/${id} on ${format} refused: ${bytes}\n${exchange.body}`);
    return { exchange, bytes, seen: provider.requests.splice(0)[0] };
  }
  return { model, send };
}

export type Vendor = Awaited<ReturnType<typeof startVendor>>;
