import type { JsonObject } from "../../contracts/json.ts";
import { randomId } from "../signer.ts";
import { type Call, CONTENT_SENT, type Completion, type Events } from "../wire.ts";
import type { Part } from "./shape.ts";

export function reply(completion: Completion, call: Call): JsonObject {
  const parts = [...prose(completion, (text) => (text ? [text] : [])), ...lastParts(completion, call)];
  return response(completion, randomId(22), parts, true);
}

export function* events(completion: Completion, call: Call): Events {
  const id = randomId(22);
  for (const part of prose(completion, completion.split)) {
    yield event(response(completion, id, [part], false));
    yield CONTENT_SENT;
  }
  const last = lastParts(completion, call);
  const calls = completion.toolCalls.length > 0;
  if (calls) yield event(response(completion, id, last, false));
  yield CONTENT_SENT;
  yield event(response(completion, id, calls ? [{ text: "" }] : last, true));
}

export function event(data: JsonObject): string {
  return `data: ${JSON.stringify(data)}\r\n\r\n`;
}

function prose({ thinking, text }: Completion, split: Completion["split"]): Part[] {
  return [
    ...split(thinking).map((piece) => ({ text: piece, thought: true })),
    ...split(text).map((piece) => ({ text: piece })),
  ];
}

/** Calls come whole and without ids. Only the first is signed; with no call, an empty last part is. */
function lastParts({ toolCalls, thinking }: Completion, { signer }: Call): Part[] {
  const signature = signer.seal(`thought_${randomId(12)}`);
  if (toolCalls.length === 0) return [{ text: "", ...(thinking && { thoughtSignature: signature }) }];
  return toolCalls.map(({ name, input }, index) => ({
    functionCall: { name, args: input },
    ...(index === 0 && { thoughtSignature: signature }),
  }));
}

function response({ model, stop, usage }: Completion, responseId: string, parts: Part[], last: boolean): JsonObject {
  const finishReason = stop === undefined ? "STOP" : { max_tokens: "MAX_TOKENS", refusal: "SAFETY" }[stop];
  const promptTokenCount = usage.input + usage.cacheRead + usage.cacheWrite;
  const totals = {
    candidatesTokenCount: usage.output - usage.reasoning,
    totalTokenCount: promptTokenCount + usage.output,
    ...(usage.reasoning > 0 && { thoughtsTokenCount: usage.reasoning }),
    ...(usage.cacheRead > 0 && { cachedContentTokenCount: usage.cacheRead }),
  };
  return {
    candidates: [{ content: { parts, role: "model" }, ...(last && { finishReason }), index: 0 }],
    usageMetadata: { promptTokenCount, totalTokenCount: promptTokenCount, ...(last && totals) },
    modelVersion: model,
    responseId,
  };
}
