import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type Anthropic from "@anthropic-ai/sdk";
import fc from "fast-check";
import { describe, expect, type TestContext, test } from "vitest";
import { BUILT_IN_FORMATS, type FormatName } from "../../src/contracts/models.ts";
import { classifyHttpError } from "../../src/gateway/formats/errors/classify.ts";
import type { FailureKind, UpstreamFailure } from "../../src/gateway/formats/exchange.ts";
import type { ScriptedBytes } from "../../src/testing/index.ts";
import { modelOf, readAll, translate } from "../formats/harness.ts";
import { assertValidStream } from "../formats/properties/stream-rules.ts";
import { HELLO, startCore, startUpstream } from "../support/gateway.ts";
import { need, recordingsFolder } from "../support/requirements.ts";

function readRecordings(context: TestContext, kind: string, extension: string) {
  const folder = join(need(context, recordingsFolder, "the recorded provider replies"), kind);
  const names = readdirSync(folder).flatMap((file) =>
    file.endsWith(extension) ? file.slice(0, -extension.length) : [],
  );
  expect(names).not.toEqual([]);
  return names.map((name) => ({ name, read: (suffix = extension) => readFileSync(join(folder, name + suffix)) }));
}

function readStreams(context: TestContext, format: FormatName) {
  return readRecordings(context, format, ".sse").map(({ name, read }) => {
    const { text, thinking, toolCalls, stop, usage } = JSON.parse(read(".expected.json").toString());
    return { name, bytes: read(), expected: { text, thinking, toolCalls, stop, usage } };
  });
}

/** A gateway whose providers all give the reply that was set last. Each has its own key, which a failure may cool. */
async function startReplay(format: FormatName, providerCount: number) {
  let reply: () => ScriptedBytes;
  const { config } = await startUpstream(() => reply(), { format });
  const names = Array.from({ length: providerCount }, (_, index) => `vendor${index}`);
  const providers = Object.fromEntries(names.map((name) => [name, { ...config, apiKey: `made-up-key-${name}` }]));
  const { open } = await startCore({ providers }, { retryPolicy: { maxAttempts: 1 } });
  return async (next: () => ScriptedBytes) => {
    reply = next;
    return (await open({ model: `${names.pop()}/big` })).client;
  };
}

function summarise({ content, stop_reason, usage }: Anthropic.Message) {
  return {
    text: content.map((block) => (block.type === "text" ? block.text : "")).join(""),
    thinking: content.map((block) => (block.type === "thinking" ? block.thinking : "")).join(""),
    toolCalls: content.flatMap((block) => (block.type === "tool_use" ? { name: block.name, input: block.input } : [])),
    stop: stop_reason,
    usage: { input: usage.input_tokens, output: usage.output_tokens, cacheRead: usage.cache_read_input_tokens },
  };
}

/** Where a recording has no counts, the client gets estimates. */
function expectResult(name: string, message: Anthropic.Message | undefined, expected) {
  if (expected.stop === "error") return expect.soft(message, name).toBeUndefined();
  const usage = expected.usage ?? { input: expect.any(Number), output: expect.any(Number), cacheRead: 0 };
  expect.soft(message && summarise(message), name).toEqual({ ...expected, usage });
}

async function* splitAt(bytes: Buffer, cuts: number[]) {
  let start = 0;
  for (const end of [...cuts.toSorted((a, b) => a - b), bytes.length]) {
    if (end > start) yield bytes.subarray(start, end);
    start = end;
    await setImmediate();
  }
}

/** Only the gateway's own error counts: a broken connection or stream is no answer. */
function asRefused(error) {
  if (error.error?.type !== "error") throw error;
  return undefined;
}

describe.for(BUILT_IN_FORMATS)("every recorded %s stream gives its expected result", (format) => {
  test.for([
    ["streamed", true],
    ["not streamed", false],
  ])("to the official client, %s, whole and in random pieces", async ([, streamed], context) => {
    const streams = readStreams(context, format);
    const replay = await startReplay(format, streams.length * 2);
    for (const { name, bytes, expected } of streams) {
      for (const cuts of [[], fc.sample(fc.noBias(fc.nat(bytes.length)), 40)]) {
        const { messages } = await replay(() => ({ chunks: splitAt(bytes, cuts) }));
        const reply = streamed ? messages.stream(HELLO).finalMessage() : messages.create(HELLO);
        expectResult(name, await reply.catch(asRefused), expected);
      }
    }
  });

  test("byte by byte", (context) => {
    for (const { name, bytes, expected } of readStreams(context, format)) {
      const pieces = Array.from(bytes, (_, index) => bytes.subarray(index, index + 1));
      const { stream, failure, message } = readAll(translate({}, modelOf(format)), pieces);
      assertValidStream(stream, failure !== undefined);
      expectResult(name, message, expected);
    }
  });
});

const overflow = (inputTokens?: number, limitTokens?: number) => ({ kind: "overflow", inputTokens, limitTokens });

const ERRORS: Record<string, Partial<UpstreamFailure>> = {
  "anthropic-bad-key": { kind: "auth" },
  "anthropic-context-overflow": overflow(3_333_404, 200_000),
  "azure-rate-limit": { kind: "rate_limit", retryAfterMs: 1000 },
  "deepseek-context-overflow": overflow(1_250_025, 1_048_565),
  "deepseek-tool-choice-with-thinking": { kind: "invalid_request" },
  "gemini-bad-key": { kind: "auth" },
  "gemini-rate-limit": { kind: "rate_limit", retryAfterMs: 48_000 },
  "groq-tool-use-failed": { kind: "invalid_request" },
  "llamacpp-context-overflow": overflow(2009, 512),
  "llamacpp-image-unsupported": { kind: "invalid_request" },
  "mistral-bad-key": { kind: "auth" },
  "mistral-unknown-model": { kind: "not_found" },
  "ollama-cloud-context-overflow": overflow(),
  "openai-max-tokens-unsupported": { kind: "invalid_request" },
  "openai-orphan-reasoning-item": { kind: "invalid_request" },
  "openai-responses-context-overflow": overflow(),
  "openai-unknown-model": { kind: "not_found" },
  "openrouter-context-overflow": overflow(2_500_021, 200_000),
  "openrouter-rate-limit": { kind: "rate_limit" },
  "perplexity-context-overflow": overflow(),
  "vertex-context-overflow": overflow(1_250_074, 1_048_576),
  "xai-bad-key": { kind: "auth" },
};

const CLIENT_ERRORS: Partial<Record<FailureKind, { status: number; type: string }>> = {
  auth: { status: 401, type: "authentication_error" },
  invalid_request: { status: 400, type: "invalid_request_error" },
  not_found: { status: 404, type: "not_found_error" },
  overflow: { status: 400, type: "invalid_request_error" },
  rate_limit: { status: 429, type: "rate_limit_error" },
};

function readErrors(context: TestContext) {
  return readRecordings(context, "errors", ".json").map(({ name, read }) => {
    const { status, headers, body } = JSON.parse(read().toString());
    return { name, status, headers, body: JSON.stringify(body) };
  });
}

test("every recorded error is classified rightly", (context) => {
  const found = readErrors(context).map(({ name, status, headers, body }) => {
    const { kind, retryAfterMs, inputTokens, limitTokens } = classifyHttpError(status, headers, body);
    return [name, { kind, retryAfterMs, inputTokens, limitTokens }];
  });
  expect(Object.fromEntries(found)).toEqual(ERRORS);
});

test.for(BUILT_IN_FORMATS)("every recorded error reaches the client rightly on %s", async (format, context) => {
  const errors = readErrors(context);
  const replay = await startReplay(format, errors.length * 2);
  for (const { name, status, headers, body } of errors) {
    const { kind, message: words, retryAfterMs } = classifyHttpError(status, headers, body);
    for (const stream of [true, false]) {
      const { messages } = await replay(() => ({ status, headers, chunks: [body] }));
      const thrown = await messages.create({ ...HELLO, stream }).catch((error) => error);
      const { type, message } = thrown.error.error;
      expect.soft({ status: thrown.status, type }, name).toEqual(CLIENT_ERRORS[kind]);
      if (kind === "overflow") expect.soft(message, name).toMatch(/^prompt is too long: \d+ tokens > \d+ maximum$/);
      else expect.soft(message, name).toContain(words);
      if (retryAfterMs) expect.soft(thrown.headers.get("retry-after"), name).toBe(String(retryAfterMs / 1000));
    }
  }
});
