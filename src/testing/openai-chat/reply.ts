import { isJsonObject, type JsonObject } from "../../contracts/json.ts";
import { randomId } from "../signer.ts";
import { type Call, CONTENT_SENT, type Completion, dataEvent, type Events } from "../wire.ts";

interface ToolCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
}

export function reply(completion: Completion): JsonObject {
  const calls = toolCalls(completion);
  const message = {
    role: "assistant",
    content: completion.text || (calls.length > 0 ? null : ""),
    ...(completion.thinking && { reasoning_content: completion.thinking }),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
  return {
    ...envelope("chat.completion", completion),
    choices: [{ index: 0, message, finish_reason: finishReason(completion) }],
    usage: usage(completion),
  };
}

export function* events(completion: Completion, { body }: Call): Events {
  const head = envelope("chat.completion.chunk", completion);
  const chunk = (delta: JsonObject, reason: string | null = null): string =>
    dataEvent({ ...head, choices: [{ index: 0, delta, finish_reason: reason }] });
  const { split } = completion;

  yield chunk({ role: "assistant", content: "" });
  for (const piece of split(completion.thinking)) yield* [chunk({ reasoning_content: piece }), CONTENT_SENT] as const;
  for (const content of split(completion.text)) yield* [chunk({ content }), CONTENT_SENT] as const;
  for (const [index, call] of toolCalls(completion).entries()) {
    yield chunk({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: "" } }] });
    for (const piece of split(call.function.arguments)) {
      yield chunk({ tool_calls: [{ index, function: { arguments: piece } }] });
      yield CONTENT_SENT;
    }
  }
  yield CONTENT_SENT;
  yield chunk({}, finishReason(completion));
  if (isJsonObject(body.stream_options) && body.stream_options.include_usage) {
    yield dataEvent({ ...head, choices: [], usage: usage(completion) });
  }
  yield "data: [DONE]\n\n";
}

function envelope(object: string, { model }: Completion): JsonObject {
  return { id: `chatcmpl-${randomId(29)}`, object, created: Math.floor(Date.now() / 1000), model };
}

function toolCalls(completion: Completion): ToolCall[] {
  return completion.toolCalls.map(({ name, input }) => ({
    id: `call_${randomId(24)}`,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
}

function finishReason({ stop, toolCalls }: Completion): string {
  if (stop) return stop === "max_tokens" ? "length" : "content_filter";
  return toolCalls.length > 0 ? "tool_calls" : "stop";
}

function usage({ usage: { input, output, cacheRead, cacheWrite, reasoning } }: Completion): JsonObject {
  const prompt = input + cacheRead + cacheWrite;
  return {
    prompt_tokens: prompt,
    completion_tokens: output,
    total_tokens: prompt + output,
    prompt_tokens_details: { cached_tokens: cacheRead, ...(cacheWrite > 0 && { cache_write_tokens: cacheWrite }) },
    completion_tokens_details: { reasoning_tokens: reasoning },
  };
}
