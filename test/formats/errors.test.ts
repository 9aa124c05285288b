import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { classifyHttpError, classifyStreamError } from "../../src/gateway/formats/errors/classify.ts";
import { WORDINGS } from "../../src/gateway/formats/errors/wording.ts";

const classify = (status: number, error: unknown, headers = {}) =>
  classifyHttpError(status, headers, JSON.stringify({ error }));
const worded = (message: string, status = 400) => classify(status, { message });

const googleLimit = (violation: object) => ({
  code: 429,
  status: "RESOURCE_EXHAUSTED",
  message: "You exceeded your current quota, please check your plan and billing details.",
  details: [{ violations: [violation] }, { retryDelay: "7.5s" }],
});

test.each(WORDINGS)("its own row is the first to match: $sample", (wording) => {
  expect(WORDINGS.find(({ pattern }) => pattern.test(wording.sample))).toBe(wording);
});

describe("overflow", () => {
  test.each([
    ["prompt is too long: 210000 tokens > 200000 maximum", 210000, 200000],
    ["This model's maximum context length is 4097 tokens. However, your messages resulted in 5000 tokens.", 5000, 4097],
    [
      "This model's maximum context length is 100 tokens. However, you requested 170 tokens (120 in the messages, 50 in the completion).",
      120,
      100,
    ],
    ["This endpoint's maximum context length is 100 tokens. However, you requested about 170 tokens.", 170, 100],
    ["The input token count (1200) exceeds the maximum number of tokens allowed (1000).", 1200, 1000],
    ["Prompt contains 400 tokens, too large for model with 300 maximum context length", 400, 300],
    ["Range of input length should be [1, 30720]", undefined, 30720],
    ["Input length 265,330 exceeds the maximum allowed input length of 262,112 tokens.", 265330, 262112],
    ["prompt is too long: 1,210,000 tokens > 1,000,000 maximum", 1210000, 1000000],
    ["the prompt is longer than the context length currently available to the model", undefined, undefined],
    ["Your input exceeds the context window of this model.", undefined, undefined],
  ])("is found, with its numbers, in: %s", (message, inputTokens, limitTokens) => {
    expect(worded(message)).toEqual({ kind: "overflow", status: 400, message, inputTokens, limitTokens });
  });

  test("is found by code, with the numbers of llama.cpp's fields", () => {
    const error = { type: "exceed_context_size_error", message: "no", n_prompt_tokens: 900, n_ctx: 512 };
    expect(classify(400, error)).toMatchObject({ kind: "overflow", inputTokens: 900, limitTokens: 512 });
  });

  test("is found behind a router, in a 500, and in a bare 413", () => {
    const raw = JSON.stringify({ error: { message: "prompt is too long: 9 tokens > 8 maximum" } });
    const routed = classify(400, { message: "Provider returned error", metadata: { raw } });
    expect(routed).toMatchObject({ kind: "overflow", inputTokens: 9, limitTokens: 8 });
    expect(worded("Context size has been exceeded.", 500).kind).toBe("overflow");
    expect(classifyHttpError(413, {}, "").kind).toBe("overflow");
  });

  test.each([
    "Invalid 'tools[0].name': string too long. Expected a string with maximum length 64, but got 70 instead.",
    "Invalid 'messages[2].tool_calls[0].id': string too long. Expected a string with maximum length 40.",
    "Unsupported parameter: 'max_tokens' is not supported with this model.",
  ])("is not found in: %s", (message) => {
    expect(worded(message).kind).toBe("invalid_request");
  });

  test("is not found in a rate limit, whatever its status", () => {
    expect(worded("Please reduce the length of the messages.", 429).kind).toBe("rate_limit");
    expect(worded("Rate limit reached. Please reduce the length of the messages.", 413).kind).toBe("rate_limit");
  });
});

test.each([
  "input length and `max_tokens` exceed context limit: 700 + 400 > 1000",
  "This model's maximum context length is 1000 tokens. However, you requested 1100 tokens (600 in the messages, 100 in the functions, and 400 in the completion).",
  "This endpoint's maximum context length is 1000 tokens. However, you requested about 1100 tokens (650 of text input, 50 of tool input, 400 in the output).",
  "Requested token count exceeds the model's maximum context length of 1000 tokens. You requested a total of 1100 tokens: 700 tokens from the input messages and 400 tokens for the completion.",
  "'max_tokens' is too large: 400. This model's maximum context length is 1000 tokens and your request has 700 input tokens",
  "`inputs` tokens + `max_new_tokens` must be <= 1000. Given: 700 `inputs` tokens and 400 `max_new_tokens`",
])("overflow-output: the input fits in: %s", (message) => {
  expect(worded(message)).toMatchObject({ kind: "output_overflow", inputTokens: 700, limitTokens: 1000 });
});

describe("quota", () => {
  test.each([
    [429, { code: "insufficient_quota", message: "You exceeded your current quota." }],
    [429, googleLimit({ quotaId: "GenerateRequestsPerDayPerProjectPerModel-FreeTier", quotaValue: "20" })],
    [429, googleLimit({ quotaId: "GenerateRequestsPerMinute", quotaValue: "0" })],
    [429, { status: "RESOURCE_EXHAUSTED", message: "Quota exceeded for metric: requests, limit: 0, model: m" }],
    [429, { code: "1113", message: "Insufficient balance or no resource package. Please recharge." }],
    [413, { code: "rate_limit_exceeded", message: "Request too large for m on tokens per minute: Limit 6000" }],
    ...["1113", "1304", "1308", "1309", "1310"].map((code) => [429, { code, message: "已达到使用上限。" }]),
    [402, { message: "Payment required" }],
    [400, { type: "invalid_request_error", message: "Your credit balance is too low." }],
    [403, "Your team doesn't have any credits yet."],
  ])("is spent in a %i with %j", (status, error) => {
    expect(classify(status, error).kind).toBe("quota");
  });

  test.each(["1302", "1303", "1305"])("Z.ai's code %s passes with time", (code) => {
    expect(classify(429, { code, message: "请求过多，请稍后重试。" }).kind).toBe("rate_limit");
  });

  test("a minute's limit in the same words is a rate limit, with its delay", () => {
    const error = googleLimit({ quotaId: "InputTokensPerModelPerMinute", quotaValue: "250000" });
    expect(classify(429, error)).toMatchObject({ kind: "rate_limit", retryAfterMs: 7500 });
    expect(classifyHttpError(429, {}, JSON.stringify([{ error }])).retryAfterMs).toBe(7500);
  });
});

test.each([
  [{ "retry-after": "12" }, "", 12_000],
  [{ "retry-after": ["0.5", "9"] }, "", 500],
  [{ "retry-after": "0" }, "", 0],
  [{ "retry-after": "2", "retry-after-ms": "1200" }, "", 1200],
  [{ "retry-after": "2", "retry-after-ms": "0" }, "", 2000],
  [{ "retry-after": "Mon, 01 Jan 2024 00:01:30 GMT", date: "Mon, 01 Jan 2024 00:00:00 GMT" }, "", 90_000],
  [{ "retry-after": "Mon, 01 Jan 2024 00:01:30 GMT" }, "", 0],
  [{ "retry-after": "-5" }, "", undefined],
  [{ "retry-after": "soon" }, "", undefined],
  [{}, "Please try again in 250ms.", 250],
  [{}, "Please try again in 1h2m3.5s.", 3_723_500],
  [{}, "Please retry after 6 seconds.", 6000],
])("the delay in %j %s is %s", (headers, message, delay) => {
  expect(classify(429, { message }, headers).retryAfterMs).toBe(delay);
});

test.each([
  ["auth", 401, {}],
  ["auth", 400, { message: "Bad.", details: [{ reason: "API_KEY_INVALID" }] }],
  ["auth", 400, "Incorrect API key provided: xa***."],
  ["auth", 403, { type: "permission_error", message: "OAuth token has been revoked." }],
  ["invalid_request", 403, { code: "unsupported_country_region_territory", message: "Country not supported" }],
  ["invalid_request", 403, { message: "Your chosen model requires moderation and your input was flagged" }],
  ["not_found", 403, { code: "model_not_found", message: "Project `p` does not have access to model `m`" }],
  ["not_found", 400, { message: "Model Not Exist" }],
  ["not_found", 404, {}],
  ["invalid_request", 500, { type: "server_error", message: "audio input is not supported" }],
  ["server", 500, { type: "server_error", message: "The server had an error." }],
  ["server", 408, {}],
  ["overloaded", 503, { message: "Loading model" }],
  ["overloaded", 529, {}],
])("%s: a %i with %j", (kind, status, error) => {
  expect(classify(status, error)).toMatchObject({ kind, status });
});

test.each([
  ["", "The provider answered HTTP 502 and gave no reason."],
  ["<!DOCTYPE html><html><head><title>502 Bad Gateway</title></head><body>…</body></html>", "502 Bad Gateway"],
  ["<html><body>invalid api key</body></html>", "The provider answered HTTP 502 and gave no reason."],
  ["upstream connect error\n", "upstream connect error"],
  ['{"detail":"Down"}', "Down"],
  [
    '{"message":{"detail":[{"loc":["body","n",0],"msg":"Not permitted","input":"private"}]}}',
    "body.n.0: Not permitted",
  ],
])("the message of the body %j", (body, message) => {
  expect(classifyHttpError(502, {}, body)).toEqual({ kind: "server", status: 502, message });
});

test("a long message is cut between words, so that no part of a key is left unrecognisable", () => {
  const { message } = worded(`${"a ".repeat(995)}sk-0123456789abcdefghij ${"9".repeat(1_000_000)}`);
  expect(message).toBe(`${"a ".repeat(995)}…`);
});

test.each([
  ["overloaded", { type: "error", error: { type: "overloaded_error", message: "Busy" } }],
  ["rate_limit", { error: { code: 429, message: "Provider returned error" } }],
  ["quota", { type: "error", code: "insufficient_quota", message: "Spent" }],
  ["overflow", { code: "context_length_exceeded", message: "No" }],
  ["invalid_request", { error: { status_code: 400, code: "tool_use_failed", message: "No" } }],
  ["invalid_request", { code: "invalid_prompt", message: "No" }],
  ["server", { error: "Something broke" }],
  ["server", null],
])("error-in-200: %s for %j", (kind, payload) => {
  expect(classifyStreamError(payload).kind).toBe(kind);
});

test("any payload gives a failure with a message", () => {
  const field = fc.constantFrom("error", "message", "detail", "details", "code", "status", "metadata", "raw", "loc");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.dictionary(field, tie("value"), { maxKeys: 3 })),
  }));
  fc.assert(
    fc.property(value, (payload) => {
      expect(classifyStreamError(payload).message).not.toBe("");
      expect(classifyHttpError(500, {}, JSON.stringify(payload)).message).not.toBe("");
    }),
  );
});
