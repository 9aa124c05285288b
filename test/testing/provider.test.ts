import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { ASK, FORMATS, KEY_HEADERS, start } from "./wire.ts";

const END = {
  anthropic: "message_stop",
  "openai-chat": "[DONE]",
  "openai-responses": "response.completed",
  gemini: "finishReason",
};
const OVERFLOW = {
  anthropic: "prompt is too long: 101 tokens > 100 maximum",
  "openai-chat": "maximum context length is 100 tokens. However, your messages resulted in 101 tokens",
  "openai-responses": "context_length_exceeded",
  gemini: "input token count (101) exceeds the maximum number of tokens allowed (100)",
};
const capOf = (cap: number) => ({
  anthropic: { max_tokens: cap },
  "openai-chat": { max_tokens: cap },
  "openai-responses": { max_output_tokens: cap },
  gemini: { generationConfig: { maxOutputTokens: cap } },
});

describe.for(FORMATS)("%s", (format) => {
  test("reads the key only from the vendor's header", async () => {
    const { provider, verdict } = await start(format, { keys: ["key"] });
    const elsewhere = KEY_HEADERS[format === "gemini" ? "openai-chat" : "gemini"]("key");
    const refused = format === "gemini" ? /^400 .*API_KEY_INVALID/ : /^401 /;

    expect(await verdict({}, { headers: KEY_HEADERS[format]("wrong") })).toMatch(refused);
    expect(await verdict({}, { headers: elsewhere })).toMatch(refused);
    expect(await verdict()).toBe("accepted");
    expect(provider.requests).toMatchObject([{ format, key: "key", model: "m", userText: "Hi", step: 0 }]);
    expect(provider.rejections).toHaveLength(2);
  });

  test("refuses a prompt past the window and a cap past the model's", async () => {
    const { verdict } = await start(format, { contextWindow: 100, maxOutput: 500 });

    expect(await verdict(ASK[format]("x".repeat(400)))).toBe("accepted");
    expect(await verdict(ASK[format]("x".repeat(401)))).toContain(OVERFLOW[format]);
    expect(await verdict(capOf(500)[format])).toBe("accepted");
    expect(await verdict(capOf(501)[format])).toContain("501 > 500");
  });

  test("lists its models and serves no other", async () => {
    const { provider, verdict } = await start(format, { models: ["other"] });
    const list = `${provider.baseUrl(format)}${format === "anthropic" ? "/v1" : ""}/models`;
    const headers = KEY_HEADERS[format]("key");

    expect(await (await fetch(list, { headers })).json()).toMatchObject(
      format === "gemini" ? { models: [{ name: "models/other" }] } : { data: [{ id: "other" }] },
    );
    expect((await fetch(`${list}/other`, { headers })).status).toBe(200);
    expect((await fetch(`${list}/m`, { headers })).status).toBe(404);
    expect(await verdict()).toMatch(/^404 .*does not exist/);
  });

  test("says when to come back", async () => {
    const { send } = await start(format, { script: [{ error: "rate_limit", retryAfterSeconds: 7 }] });
    const response = await send();

    expect(response.status).toBe(429);
    if (format === "gemini") expect(await response.text()).toContain('"retryDelay":"7s"');
    else expect(response.headers.get("retry-after")).toBe("7");
  });

  test("breaks a stream after its first piece of content", async () => {
    const faults = [undefined, "truncate", "error", "reset"] as const;
    const { send } = await start(format, { script: faults.map((fault) => ({ text: "onetwo", deltaSize: 3, fault })) });
    const next = async () => (await send({}, { stream: true })).text();

    expect(await next()).toContain(END[format]);
    const truncated = await next();
    expect(truncated).toContain('"one"');
    expect(truncated).not.toContain('"two"');
    expect(truncated).not.toContain(END[format]);
    expect(await next()).toMatch(/"one".*"error":\{/s);
    await expect(next()).rejects.toThrow("terminated");
  });
});

test("tells the script when the client leaves a stalled stream", async () => {
  let hungUp: Promise<unknown> | undefined;
  const { send } = await start("openai-chat", {
    script(_, signal) {
      hungUp = once(signal, "abort");
      return { text: "Hello", fault: "stall" };
    },
  });
  const response = await send({}, { stream: true });
  await response.body?.cancel();

  expect(await hungUp).toBeDefined();
});

test("sends scripted bytes as they are", async () => {
  const chunks = [Uint8Array.of(0xe4), Uint8Array.of(0xb8, 0x96), "!"];
  const { send } = await start("anthropic", { script: [{ status: 418, headers: { "x-note": "a" }, chunks }] });
  const response = await send();

  expect([response.status, response.headers.get("x-note"), await response.text()]).toEqual([418, "a", "世!"]);
});

test("a script that runs out or throws is a rejection that no client retries", async () => {
  const spent = await start("anthropic", { script: [] });
  const broken = await start("anthropic", { script: () => Promise.reject(new Error("no such step")) });

  expect(await spent.verdict()).toMatch(/^400 .*0 replies, and this is request 1/);
  expect(await broken.verdict()).toMatch(/^400 /);
  expect(broken.provider.rejections).toEqual(["The script failed: Error: no such step"]);
});

test("lives on after a body that is not JSON, and keeps nothing when told not to", async () => {
  const { provider, verdict } = await start("openai-chat", { record: false });

  expect((await fetch(`${provider.url}/v1/chat/completions`, { method: "POST", body: "{" })).status).toBe(400);
  expect((await fetch(`${provider.url}/props`)).status).toBe(404);
  expect(await verdict()).toBe("accepted");
  expect(provider.requests).toEqual([]);
});
