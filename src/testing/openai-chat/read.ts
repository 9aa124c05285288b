import { History, lines, parseObject } from "../history.ts";
import { readShape } from "../refusal.ts";
import type { Call, ParsedRequest } from "../wire.ts";
import { check } from "./check.ts";
import { type Message, partsOf, requestShape } from "./shape.ts";

export function read(call: Call): ParsedRequest {
  const request = readShape(requestShape, call.body);
  check(request, call);
  const history = new History();
  const system: string[] = [];
  for (const message of request.messages) {
    const instructs = message.role === "system" || message.role === "developer";
    if (instructs && history.messages.length === 0) system.push(textOf(message));
    else readMessage(message, history);
  }
  return {
    model: request.model,
    system: lines(system),
    tools: request.tools?.map((tool) => tool.function.name) ?? [],
    messages: history.messages,
    stream: request.stream ?? false,
    maxTokens: request.max_completion_tokens ?? request.max_tokens ?? undefined,
    stopSequences: [request.stop ?? []].flat(),
  };
}

function readMessage(message: Message, history: History): void {
  if (message.role === "tool") {
    history.result(message.tool_call_id, textOf(message));
  } else if (message.role === "assistant") {
    const details = message.reasoning_details?.map((detail) => detail.text ?? "").join("");
    const parts = partsOf(message).flatMap((part) => (part.type === "thinking" ? part.thinking : []));
    history.thinking(
      message.reasoning_content ?? message.reasoning ?? details ?? parts.map(({ text }) => text).join(""),
    );
    history.text("assistant", textOf(message));
    for (const { id, function: called } of message.tool_calls ?? []) {
      history.call(id, called.name, parseObject(called.arguments) ?? {});
    }
  } else {
    history.text("user", textOf(message));
    for (const part of partsOf(message)) {
      if (part.type === "image_url") history.turn("user").images++;
      if (part.type === "file") history.turn("user").documents++;
    }
  }
}

function textOf(message: Message): string {
  return lines(partsOf(message).map((part) => (part.type === "text" ? part.text : "")));
}
