import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";
import { expect, test } from "vitest";
import { HELLO, startGateway } from "../support/gateway.ts";

const withBlock = (block: object) => ({ messages: [{ role: "user", content: [block, { type: "text", text: "Go" }] }] });

test.each(["openai-chat", "anthropic"] as const)("a thread cannot be continued (%s)", async (format) => {
  const { ask, upstream } = await startGateway([], { provider: { format } });
  expect(await ask({ thread: { type: "continue", previous_message_id: "msg_1" } })).toMatchObject({
    status: 400,
    error: { details: { error_code: "thread_unsupported_request" } },
  });
  expect(upstream.requests).toEqual([]);
});

test("the official tool runner goes on with the whole conversation", async () => {
  const { client, upstream } = await startGateway([{ toolCalls: [{ name: "look", input: {} }] }, { text: "Done" }]);
  const look = betaTool({ name: "look", description: "Looks", inputSchema: { type: "object" }, run: () => "A cat" });
  const last = await client.beta.messages.toolRunner({ ...HELLO, tools: [look] });
  expect(last.content).toMatchObject([{ text: "Done" }]);
  expect(JSON.stringify(upstream.requests[1].body)).toMatch(/Hello.*A cat/);
});

test.each([
  { container: "container_1" },
  { container: { id: "container_1" } },
  { resumption: { type: "enabled", token: "token" } },
  withBlock({ type: "container_upload", file_id: "file_1" }),
  withBlock({ type: "image", source: { type: "file", file_id: "file_1" } }),
  withBlock({ type: "compaction", encrypted_content: "opaque" }),
])("%j is refused where Anthropic does not answer", async (fields) => {
  const { ask } = await startGateway([], { provider: { models: { big: { contextWindow: 200_000, vision: true } } } });
  expect(await ask(fields)).toMatchObject({
    status: 400,
    error: { message: expect.stringContaining("that Anthropic holds") },
  });
});

test("the summary in a compaction block reaches any model", async () => {
  const { ask, upstream } = await startGateway([{ text: "Hi" }]);
  const summary = { role: "assistant", content: [{ type: "compaction", content: "We chose blue." }] };
  await ask({ messages: [summary, ...HELLO.messages] });
  expect(JSON.stringify(upstream.requests[0].body)).toContain("We chose blue.");
});
