import { expect, test } from "vitest";
import type { Format } from "../../src/index.ts";
import { HELLO, KEY, MODELS, startCore, startRawUpstream } from "../support/gateway.ts";

const plain: Format = {
  accepts: () => ({ systemMessages: false, mediaInResults: false }),
  encode: ({ turns }, { id }) => ({ path: "/generate", body: { id, turns: turns.length } }),
  createDecoder(writer) {
    const event = ({ token = "", done }) => {
      writer.text(token);
      if (done) writer.finish("end_turn");
    };
    return { event, whole: event };
  },
};
const configFor = (baseUrl, format = "x-plain") => ({
  providers: { work: { format, baseUrl, apiKey: KEY, models: MODELS } },
});

test("an app's own format gets the key, the retries and the writer", async () => {
  const upstream = await startRawUpstream((response, _, count) => {
    if (count === 1) response.writeHead(500).end();
    else response.end('data: {"token":"Hi"}\n\ndata: {"done":true}\n\n');
  });
  const { open } = await startCore(configFor(`${upstream.url}/api/`), { formats: { "x-plain": plain } });
  const { client } = await open();
  expect(await client.messages.create(HELLO)).toMatchObject({ content: [{ text: "Hi" }], stop_reason: "end_turn" });
  const sent = { path: "/api/generate", authorization: `Bearer ${KEY}`, body: { id: "big", turns: 1 } };
  expect(upstream.requests).toEqual([sent, sent]);
});

test("a format that the program lacks fails when the route opens, and a mistyped one in the config", async () => {
  const { open } = await startCore(configFor("http://127.0.0.1:1"));
  await expect(open()).rejects.toThrow(/"x-plain", which this program lacks.*createGateway/s);
  await expect(startCore(configFor("http://127.0.0.1:1", "openai"))).rejects.toThrow(
    /providers.work.format: expected one of anthropic, openai-chat/,
  );
});
