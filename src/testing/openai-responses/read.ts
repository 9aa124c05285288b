import { History, lines, parseObject } from "../history.ts";
import { readShape } from "../refusal.ts";
import type { Call, ParsedRequest } from "../wire.ts";
import { check } from "./check.ts";
import { type Item, itemsOf, partsOf, requestShape } from "./shape.ts";

export function read(call: Call): ParsedRequest {
  const request = readShape(requestShape, call.body);
  check(request, call);
  const history = new History();
  const system = [request.instructions];
  for (const item of itemsOf(request)) {
    const instructs = "role" in item && (item.role === "system" || item.role === "developer");
    if (instructs && history.messages.length === 0) system.push(textOf(item));
    else readItem(item, history);
  }
  return {
    model: request.model,
    system: lines(system),
    tools: request.tools?.map((tool) => (tool.type === "function" ? tool.name : tool.type)) ?? [],
    messages: history.messages,
    stream: request.stream ?? false,
    maxTokens: request.max_output_tokens ?? undefined,
    stopSequences: [],
  };
}

function readItem(item: Item, history: History): void {
  if (item.type === "reasoning") history.thinking(item.summary.map((part) => part.text).join(""));
  else if (item.type === "function_call") history.call(item.call_id, item.name, parseObject(item.arguments) ?? {});
  else if (item.type === "function_call_output") history.result(item.call_id, textOf(item));
  else history.text(item.role === "assistant" ? "assistant" : "user", textOf(item));
  for (const part of partsOf(item)) {
    if (part.type === "input_image") history.turn("user").images++;
    if (part.type === "input_file") history.turn("user").documents++;
  }
}

function textOf(item: Item): string {
  return lines(partsOf(item).map((part) => ("text" in part ? part.text : "")));
}
