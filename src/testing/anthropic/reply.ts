import type { JsonObject } from "../../contracts/json.ts";
import { randomId } from "../signer.ts";
import { type Call, CONTENT_SENT, type Completion, type Events, namedEvent } from "../wire.ts";
import { bindingOf } from "./binding.ts";

type Block =
  | { type: "thinking"; thinking: string; signature: string }
  | { type: "text"; text: string }
  | { type: "tool_use"; id: string; name: string; input: JsonObject };

export function reply(completion: Completion, call: Call): JsonObject {
  return { ...envelope(completion), content: blocks(completion, call), ...ending(completion) };
}

export function* events(completion: Completion, call: Call): Events {
  const message = envelope(completion);
  const opening = {
    content: [],
    stop_reason: null,
    stop_sequence: null,
    usage: { ...message.usage, output_tokens: 1 },
  };
  yield namedEvent("message_start", { message: { ...message, ...opening } });
  yield namedEvent("ping");
  for (const [index, block] of blocks(completion, call).entries()) {
    const { start, deltas } = takeApart(block, completion);
    yield namedEvent("content_block_start", { index, content_block: start });
    if (block.type === "tool_use") {
      yield namedEvent("content_block_delta", { index, delta: { type: "input_json_delta", partial_json: "" } });
    }
    for (const delta of deltas) {
      yield namedEvent("content_block_delta", { index, delta });
      yield CONTENT_SENT;
    }
    yield namedEvent("content_block_stop", { index });
  }
  yield CONTENT_SENT;
  yield namedEvent("message_delta", { delta: ending(completion), usage: message.usage });
  yield namedEvent("message_stop");
}

function envelope({ model, usage }: Completion): JsonObject & { usage: JsonObject } {
  return {
    id: `msg_01${randomId(22)}`,
    type: "message",
    role: "assistant",
    model,
    usage: {
      input_tokens: usage.input,
      cache_creation_input_tokens: usage.cacheWrite,
      cache_read_input_tokens: usage.cacheRead,
      output_tokens: usage.output,
    },
  };
}

function ending({ stop, stopSequence, toolCalls }: Completion): JsonObject {
  if (stopSequence !== undefined) return { stop_reason: "stop_sequence", stop_sequence: stopSequence };
  return { stop_reason: stop ?? (toolCalls.length > 0 ? "tool_use" : "end_turn"), stop_sequence: null };
}

function blocks({ thinking, text, toolCalls }: Completion, call: Call): Block[] {
  const content: Block[] = [];
  if (thinking)
    content.push({ type: "thinking", thinking, signature: call.signer.sign("anthropic", thinking) + bindingOf(call) });
  if (text) content.push({ type: "text", text });
  for (const { name, input } of toolCalls)
    content.push({ type: "tool_use", id: `toolu_01${randomId(22)}`, name, input });
  return content;
}

function takeApart(block: Block, { split }: Completion): { start: Block; deltas: JsonObject[] } {
  switch (block.type) {
    case "thinking":
      return {
        start: { ...block, thinking: "", signature: "" },
        deltas: [
          ...split(block.thinking).map((thinking) => ({ type: "thinking_delta", thinking })),
          { type: "signature_delta", signature: block.signature },
        ],
      };
    case "text":
      return { start: { ...block, text: "" }, deltas: split(block.text).map((text) => ({ type: "text_delta", text })) };
    case "tool_use":
      return {
        start: { ...block, input: {} },
        deltas: split(JSON.stringify(block.input)).map((json) => ({ type: "input_json_delta", partial_json: json })),
      };
  }
}
