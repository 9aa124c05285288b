import { createParser } from "eventsource-parser";
import { type JsonObject, tryParseJson } from "../../contracts/json.ts";

export interface StreamEvent extends JsonObject {
  type: string;
  index: number;
  message: JsonObject;
  content_block: JsonObject;
  delta: JsonObject;
  usage: JsonObject;
}

/** The message that a complete stream from a `ReplyReader` adds up to. */
export function foldStream(sseText: string): JsonObject {
  const fold = createFold();
  fold.feed(sseText);
  return fold.message();
}

/** Adds up a Messages stream as it arrives. `onEvent` sees each event after that, with the newest block so far. */
export function createFold(onEvent?: (event: StreamEvent, block: JsonObject) => void): {
  feed(sseText: string): void;
  message(): JsonObject;
} {
  let message: JsonObject = {};
  const content: JsonObject[] = [];
  let block: JsonObject = {};
  let json = "";

  function fold({ type, ...event }: StreamEvent): void {
    if (type === "message_start") {
      message = event.message;
    } else if (type === "content_block_start") {
      block = event.content_block;
      json = "";
      content.push(block);
    } else if (type === "content_block_delta") {
      if (event.delta.type === "input_json_delta") json += event.delta.partial_json;
      else applyDelta(block, event.delta);
    } else if (type === "content_block_stop") {
      // The writer passes on only whole calls, but a hosted tool's input can be cut.
      if (json !== "") block.input = tryParseJson(json) ?? block.input;
    } else if (type === "message_delta") {
      const { delta, usage, ...rest } = event;
      message = { ...message, ...rest, ...delta, usage: { ...(message.usage as JsonObject), ...usage } };
    }
  }

  const { feed } = createParser({
    onEvent({ data }) {
      const event = JSON.parse(data);
      fold(event);
      onEvent?.(event, block);
    },
  });
  return { feed, message: () => ({ ...message, content }) };
}

function applyDelta(block: JsonObject, { type, ...fields }: JsonObject): void {
  if (type === "citations_delta") {
    block.citations = [...((block.citations ?? []) as unknown[]), fields.citation];
    return;
  }
  for (const [name, value] of Object.entries(fields)) {
    const before = block[name];
    block[name] = typeof before === "string" && typeof value === "string" ? before + value : value;
  }
}
