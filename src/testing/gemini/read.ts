import type { JsonObject } from "../../contracts/json.ts";
import { History, lines } from "../history.ts";
import { readShape, refuse } from "../refusal.ts";
import type { Call, ParsedRequest } from "../wire.ts";
import { check } from "./check.ts";
import { type Content, ENDPOINT, requestShape } from "./shape.ts";

export function read(call: Call): ParsedRequest {
  const [, model = "", method] = call.url.pathname.match(ENDPOINT) ?? [];
  const stream = method === "streamGenerateContent";
  if (stream && call.url.searchParams.get("alt") !== "sse") refuse("This provider streams only with alt=sse.");
  const request = readShape(requestShape, call.body);
  check(request, model, call);
  const history = new History();
  for (const content of request.contents) readContent(content, history);
  return {
    model,
    system: lines(request.systemInstruction?.parts.map((part) => part.text) ?? []),
    tools: request.tools?.flatMap((tool) => tool.functionDeclarations?.map(({ name }) => name) ?? []) ?? [],
    messages: history.messages,
    stream,
    maxTokens: request.generationConfig?.maxOutputTokens,
    stopSequences: request.generationConfig?.stopSequences ?? [],
  };
}

/** A call may have no id. Then its place in the conversation pairs it with its result. */
function readContent(content: Content, history: History): void {
  const role = content.role === "model" ? "assistant" : "user";
  const turn = history.turn(role);
  const place = history.messages.length;
  for (const { text, thought, inlineData, fileData, functionCall, functionResponse } of content.parts) {
    if (text !== undefined && thought) history.thinking(text);
    else if (text !== undefined) history.text(role, text);
    if (functionCall) {
      const { id = `call_${place}_${turn.toolCalls.length}`, name, args = {} } = functionCall;
      history.call(id, name, args);
    }
    if (functionResponse) {
      const { id = `call_${place - 1}_${turn.toolResults.length}`, name, response } = functionResponse;
      history.result(id, textOf(response), name);
    }
    for (const media of [inlineData ?? fileData, ...(functionResponse?.parts?.map((part) => part.inlineData) ?? [])]) {
      if (media) turn[media.mimeType === "application/pdf" ? "documents" : "images"]++;
    }
  }
}

function textOf(response: JsonObject): string {
  const [first, ...others] = Object.values(response);
  return typeof first === "string" && others.length === 0 ? first : JSON.stringify(response);
}
