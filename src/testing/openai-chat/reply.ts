import { isJsonObject, type JsonObject } from "../../contracts/json.ts";
import type { Dialect } from "../dialects.ts";
import { randomId } from "../signer.ts";
import { type Call, CONTENT_SENT, type Completion, dataEvent, type Events } from "../wire.ts";

interface ToolCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
}

export function reply(completion: Completion, call: Call): JsonObject {
  const calls = toolCalls(completion, call);
  const { thinking, text } = completion;
  const reasoning = thinking ? reasoningDelta(thinking, thinking, true, true, call) : {};
  const content = Array.isArray(reasoning.content)
    ? [...reasoning.content, { type: "text", text }]
    : `${reasoning.content ?? ""}${text}`;
  const message = {
    role: "assistant",
    ...reasoning,
    content: content || (calls.length > 0 ? null : ""),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
  return {
    ...envelope("chat.completion", completion),
    choices: [{ index: 0, message, finish_reason: finishReason(completion) }],
    usage: usage(completion),
  };
}

export function* events(completion: Completion, call: Call): Events {
  const head = envelope("chat.completion.chunk", completion);
  const chunk = (delta: JsonObject, reason: string | null = null): string =>
    dataEvent({ ...head, choices: [{ index: 0, delta, finish_reason: reason }] });
  const { thinking, split } = completion;

  yield chunk({ role: "assistant", content: "" });
  const thoughts = call.dialect.reasoningField === "none" ? [] : split(thinking);
  for (const [index, piece] of thoughts.entries()) {
    yield chunk(reasoningDelta(piece, thinking, index === 0, index === thoughts.length - 1, call));
    yield CONTENT_SENT;
  }
  for (const content of split(completion.text)) {
    yield chunk({ content });
    yield CONTENT_SENT;
  }
  for (const [index, { function: called, ...rest }] of toolCalls(completion, call).entries()) {
    yield chunk({ tool_calls: [{ index, ...rest, function: { name: called.name, arguments: "" } }] });
    const whole = call.dialect.toolStreamOption && !call.body.tool_stream;
    for (const piece of whole ? [called.arguments] : split(called.arguments)) {
      yield chunk({ tool_calls: [{ index, function: { arguments: piece } }] });
      yield CONTENT_SENT;
    }
  }
  yield CONTENT_SENT;
  yield chunk({}, finishReason(completion));
  const options = call.body.stream_options;
  if (call.dialect.usageUnasked || (isJsonObject(options) && options.include_usage)) {
    yield dataEvent({ ...head, choices: [], usage: usage(completion) });
  }
  yield "data: [DONE]\n\n";
}

function reasoningDelta(text: string, whole: string, first: boolean, last: boolean, call: Call): JsonObject {
  const field = call.dialect.reasoningField;
  switch (field) {
    case "none":
      return {};
    case "reasoning":
    case "reasoning_content":
      return { [field]: text };
    case "reasoning_details": {
      const signed = last && { signature: call.signer.sign("openai-chat", whole) };
      const detail = { type: "reasoning.text", text, format: "anthropic-claude-v1", index: 0, ...signed };
      return { reasoning: text, reasoning_details: [detail] };
    }
    case "content_parts":
      return { content: [{ type: "thinking", thinking: [{ type: "text", text }] }] };
    case "think_tags":
      return { content: `${first ? "<think>" : ""}${text}${last ? "</think>" : ""}` };
  }
}

function envelope(object: string, { model }: Completion): JsonObject {
  return { id: `chatcmpl-${randomId(29)}`, object, created: Math.floor(Date.now() / 1000), model };
}

const NEW_ID: Record<Dialect["callIds"], (name: string, index: number) => string> = {
  plain: () => `call_${randomId(24)}`,
  "nine-characters": () => randomId(9),
  // These repeat from one reply to the next.
  "function-indexed": (name, index) => `functions.${name}:${index}`,
};

function toolCalls(completion: Completion, { dialect }: Call): ToolCall[] {
  return completion.toolCalls.map(({ name, input }, index) => ({
    id: NEW_ID[dialect.callIds](name, index),
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
}

function finishReason({ stop, toolCalls }: Completion): string {
  if (stop) return stop === "max_tokens" ? "length" : "content_filter";
  return toolCalls.length > 0 ? "tool_calls" : "stop";
}

function usage({ usage: { input, output, cacheRead, cacheWrite, reasoning }, cost }: Completion): JsonObject {
  const prompt = input + cacheRead + cacheWrite;
  return {
    prompt_tokens: prompt,
    completion_tokens: output,
    total_tokens: prompt + output,
    prompt_tokens_details: { cached_tokens: cacheRead, ...(cacheWrite > 0 && { cache_write_tokens: cacheWrite }) },
    completion_tokens_details: { reasoning_tokens: reasoning },
    cost,
  };
}
