import { describe, expect, test } from "vitest";
import { image } from "../formats/harness.ts";
import { chatChunk, connect, KEY, MODELS, startCore, startRawUpstream } from "../support/gateway.ts";

const WHOLE = `${chatChunk({ content: "Hi" }, "stop")}data: [DONE]\n\n`;
const refuse = (response, status, message, headers = {}) =>
  response.writeHead(status, headers).end(JSON.stringify({ error: { message } }));

async function start(answer, settings = {}, env = {}) {
  const { url, requests } = await startRawUpstream(answer);
  const work = { baseUrl: url, apiKey: KEY, models: MODELS, ...settings };
  const { core, open } = await startCore({ providers: { work } }, { env });
  return { core, requests, ...(await open()) };
}

test.each([
  ["cooling", "Rate limit reached on tokens per day", { "retry-after": "3600" }],
  ["spent", "Quota exceeded for metric: free_tier_requests, limit: 0. Please retry in 40s", {}],
])("a key that is %s on one model serves the fallback on the same provider", async (condition, message, headers) => {
  const { ask, requests, core } = await start(
    (response, { model }) => (model === "big" ? refuse(response, 429, message, headers) : response.end(WHOLE)),
    { fallback: ["work/small"] },
  );
  expect([(await ask()).text, (await ask()).text]).toEqual(["Hi", "Hi"]);
  // The fallback's success does not lift the other model's pause.
  expect(requests.map(({ body }) => body.model)).toEqual(["big", "small", "small"]);
  expect(await core.keyPool.health(core.providers.provider("work"))).toMatchObject([
    { condition: condition === "spent" ? "healthy" : condition, model: "big" },
  ]);
});

test.each([
  ["left open", (response) => response.write(WHOLE)],
  ["closed with no last chunk", (response) => response.write(WHOLE, () => response.socket.end())],
])("a whole reply counts though its connection is %s", async (_, answer) => {
  const { ask, requests } = await start(answer);
  const { text, types } = await ask();
  expect([text, types.at(-1), requests.length]).toEqual(["Hi", "message_stop", 1]);
});

describe("a refusal that shows a limit of the model", () => {
  const messages = [{ role: "user", content: [image] }];

  test.each([
    [500, "image input is not supported - hint: you may need to provide the mmproj"],
    [404, "No endpoints found that support image input"],
    [400, "this model does not support image input"],
    [400, "messages[0]: unknown variant `image_url`, expected `text`"],
    [400, "big is not a multimodal model"],
  ])("takes images out from then on: %i %s", async (status, message) => {
    const { ask, requests, eventsOf } = await start((response, body) =>
      JSON.stringify(body).includes("image_url") ? refuse(response, status, message) : response.end(WHOLE),
    );
    expect([(await ask({ messages })).text, (await ask({ messages })).text]).toEqual(["Hi", "Hi"]);
    expect(requests).toHaveLength(3);
    expect(eventsOf("notice")).toMatchObject([{ text: expect.stringContaining('"vision"') }]);
  });

  test.each([
    "max_tokens is too large: 4096. This model supports at most 2048 completion tokens, whereas you provided 4096.",
    "Invalid max_tokens value, the valid range of max_tokens is [1, 2048]",
    "Range of max_tokens should be [1, 2048]",
    "`max_tokens` must be less than or equal to `2048`",
    "max_tokens: 4096 > 2048, which is the maximum allowed number of output tokens",
  ])("lowers the cap from then on: %s", async (message) => {
    const { ask, requests } = await start((response, { max_tokens }) =>
      max_tokens > 2048 ? refuse(response, 400, message) : response.end(WHOLE),
    );
    expect([(await ask()).text, (await ask()).text]).toEqual(["Hi", "Hi"]);
    expect(requests.map(({ body }) => body.max_tokens)).toEqual([4096, 2048, 2048]);
  });

  test.each([
    ["image exceeds 5 MB maximum", 2],
    ["Range of max_tokens should be [1, 2048]", 2],
    ["this model does not support images", 2],
  ])("is reported where no correction helps: %s", async (message, count) => {
    const { ask, requests } = await start((response) => refuse(response, 400, message));
    expect((await ask({ messages })).error.message).toContain(message);
    expect(requests).toHaveLength(count);
  });
});

test.each([
  [200, { choices: null, base_resp: { status_code: 1008, status_msg: "insufficient balance" } }, 402, "balance"],
  [200, { code: 401, msg: "token expired or incorrect", success: false }, 401, "token expired"],
  [400, { code: 20015, msg: "a bad field" }, 400, "a bad field"],
  [400, { error: { code: "1261", message: "Prompt exceeds max length" } }, 400, "prompt is too long"],
  [200, { error: { code: "image_too_large", message: "Too large" } }, 400, "Too large"],
])("an error in a shape of its own is read, and not retried: %i %j", async (sent, body, status, words) => {
  const { ask, requests } = await start((response) => response.writeHead(sent).end(JSON.stringify(body)));
  expect(await ask()).toMatchObject({ status, error: { message: expect.stringContaining(words) } });
  expect(requests).toHaveLength(1);
});

test.each(["", "data: {"])("a quoted reply is never cut inside a key: %j", async (lead) => {
  const { ask } = await start((response) => response.end(`${lead}${"x ".repeat(92)}${KEY}\n\n`));
  const { message } = (await ask()).error;
  expect(message).toContain("x x");
  expect(message).not.toContain(KEY.slice(0, 8));
});

test("the gateway alone serves a bare name with the chosen model, though the provider has one of that name", async () => {
  const { core, requests } = await start((response) => response.end(WHOLE));
  const { baseUrl, token } = await core.gateway.openSharedRoute({ model: "work/small" });
  for (const model of ["big", "work/big"]) await connect(baseUrl, token).ask({ model });
  expect(requests.map(({ body }) => body.model)).toEqual(["small", "big"]);
});

test.each(["WORK_KEY", "%WORK_KEY%", "$env:WORK_KEY", "{env:WORK_KEY}", "os.environ/WORK_KEY"])(
  "a variable written as %s is not sent as the key",
  async (apiKey) => {
    await expect(start(() => {}, { apiKey }, { WORK_KEY: KEY })).rejects.toThrow('Write "$WORK_KEY".');
  },
);

test("a header's variable may have a default", async () => {
  const { core } = await start(() => {}, { headers: { "x-team": `\${TEAM:-core}` } });
  expect(core.providers.provider("work").headers).toEqual({ "x-team": "core" });
});
