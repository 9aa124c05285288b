import assert from "node:assert/strict";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { TOOL_NAME } from "./workload.mjs";

export const CLIENT_KEY = "made-up-client-key";

const agent = new Agent({ keepAlive: true });

/** Sends one request and checks the whole answer. Returns the milliseconds to its first text. */
export async function ask({ port, model, read = readMessage }, { sessionId, rest, text, trace }) {
  const head = Buffer.from(`{"model":"${model}",`);
  const headers = {
    "content-type": "application/json",
    "content-length": head.length + rest.length,
    "anthropic-version": "2023-06-01",
    "x-api-key": CLIENT_KEY,
    "x-claude-code-session-id": sessionId,
  };
  const sentAt = performance.now();
  const signal = AbortSignal.timeout(120_000);
  const outgoing = request({ host: "127.0.0.1", port, path: "/v1/messages", method: "POST", headers, agent, signal });
  outgoing.write(head);
  const [response] = await once(outgoing.end(rest), "response");
  let stream = "";
  let firstDeltaMs;
  response.setEncoding("utf8").on("data", (piece) => {
    stream += piece;
    if (firstDeltaMs === undefined && stream.includes("text_delta")) firstDeltaMs = performance.now() - sentAt;
  });
  await once(response, "end");
  assert.equal(response.statusCode, 200, stream);
  const payloads = [...stream.matchAll(/^data: (\{.*)$/gm)].map(([, json]) => JSON.parse(json));
  assert.deepEqual(read(payloads), { text, tool: TOOL_NAME, input: { field0: String(trace) }, finished: true });
  return firstDeltaMs;
}

function readMessage(events) {
  const joined = (field) => events.map(({ delta }) => delta?.[field] ?? "").join("");
  return {
    text: joined("text"),
    tool: events.find(({ content_block }) => content_block?.type === "tool_use")?.content_block.name,
    input: JSON.parse(joined("partial_json")),
    finished: joined("stop_reason") === "tool_use" && events.at(-1).type === "message_stop",
  };
}

/** What the pipe hands on. */
export function readChat(chunks) {
  const choices = chunks.flatMap((chunk) => chunk.choices);
  const calls = choices.flatMap(({ delta }) => delta.tool_calls ?? []).map((call) => call.function);
  return {
    text: choices.map(({ delta }) => delta.content ?? "").join(""),
    tool: calls[0]?.name,
    input: JSON.parse(calls.map((call) => call.arguments).join("")),
    finished: choices.at(-1).finish_reason === "tool_calls",
  };
}
