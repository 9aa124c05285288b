import { expect, test } from "vitest";
import { costOf } from "../../src/providers/pricing.ts";
import { KEY, MODELS, startCore, startGateway, startRawUpstream } from "../support/gateway.ts";

const tiers = [
  { above: 2000, input: 30, output: 300 },
  { above: 1000, input: 20, output: 200, cacheRead: 2 },
];
const price = { input: 10, output: 100, cacheRead: 1, cacheWrite: 12.5, tiers };

test.each([
  [{ input: 1000, output: 10 }, {}, 11_000],
  [{ input: 1, cacheRead: 1000, output: 10 }, {}, 20 + 2000 + 2000],
  [{ input: 1, cacheRead: 2000 }, {}, 2001 * 30],
  [{ cacheWrite: 100, cacheWrite1h: 40 }, {}, 60 * 12.5 + 40 * 20],
  [{ cacheWrite: 100, cacheWrite1h: 400 }, { cacheWrite1h: 15 }, 1500],
  [{ cacheWrite: 1500, cacheWrite1h: 1500 }, {}, 1500 * 40],
  [{ searches: 3 }, {}, 30_000],
  [{ searches: 3 }, { thousandSearches: 0 }, 0],
])("%j at a price with %j costs %d millionths of a dollar", (counts, extra, expected) => {
  const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, ...counts };
  expect(costOf({ price: { ...price, ...extra } }, usage, 0) * 1e6).toBeCloseTo(expected);
});

test("a typed tier is charged, and announced once", async () => {
  const inputs = [1000, 1500, 10, 1600, 2500];
  const script = inputs.map((input) => ({ text: "Hi", usage: { input, output: 1 } }));
  const gateway = await startGateway(script, { provider: { models: { big: { ...MODELS.big, price } } } });
  for (const _ of inputs) await gateway.ask();
  const costs = gateway.eventsOf("usage").map(({ costUsd }) => Math.round(Number(costUsd) * 1e6));
  expect(costs).toEqual([10_100, 30_200, 200, 32_200, 75_300]);
  expect(gateway.eventsOf("notice")).toMatchObject([
    {
      code: "price_tier",
      text: expect.stringMatching(/passed 1,000 tokens, so work\/big now costs \$20 in and \$200/),
    },
    { code: "price_tier", params: { above: 2000 } },
  ]);
});

test("one-hour cache writes and searches in a reply reach its cost", async () => {
  const cache_creation = { ephemeral_5m_input_tokens: 60, ephemeral_1h_input_tokens: 40 };
  const usage = { input_tokens: 5, cache_creation_input_tokens: 100, cache_creation, output_tokens: 1 };
  const closing = { output_tokens: 2, server_tool_use: { web_search_requests: 3 } };
  const events = [
    { type: "message_start", message: { id: "msg_1", role: "assistant", content: [], usage } },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "Hi" } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: closing },
    { type: "message_stop" },
  ];
  const { url } = await startRawUpstream((response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  });
  const models = { big: { ...MODELS.big, price } };
  const { open } = await startCore({ providers: { work: { format: "anthropic", baseUrl: url, apiKey: KEY, models } } });
  const route = await open();
  expect((await route.ask()).text).toBe("Hi");
  const [{ tokens, costUsd }] = route.eventsOf("usage");
  expect(tokens).toEqual({ input: 5, output: 2, cacheRead: 0, cacheWrite: 100 });
  expect(Number(costUsd) * 1e6).toBeCloseTo(50 + 200 + 750 + 800 + 30_000);
});
