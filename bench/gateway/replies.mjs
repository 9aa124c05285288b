// The mock's reply in each format, by the end of its path: some text deltas, then one tool call.
import { TOOL_NAME } from "./workload.mjs";

/** No less than any request holds. A low count would set off the search for a cut prompt, which a true one does not. */
const INPUT_TOKENS = 5_000_000;

const data = (payload) => `data: ${JSON.stringify(payload)}\n\n`;
const event = (type, fields) => `event: ${type}\n${data({ type, ...fields })}`;

const chunk = (fields) =>
  data({
    id: "chatcmpl-9nYbKq3ZrT0aLx7VfWc2PdEu",
    object: "chat.completion.chunk",
    created: 1767225600,
    model: "mock-model",
    ...fields,
  });
const choice = (delta, finish_reason = null) => chunk({ choices: [{ index: 0, delta, finish_reason }] });

const chat = {
  start: () => [choice({ role: "assistant", content: "" })],
  delta: (content) => choice({ content }),
  end: (json) => [
    choice({
      tool_calls: [{ index: 0, id: "call_1", type: "function", function: { name: TOOL_NAME, arguments: "" } }],
    }),
    choice({ tool_calls: [{ index: 0, function: { arguments: json } }] }),
    choice({}, "tool_calls"),
    chunk({
      choices: [],
      usage: { prompt_tokens: INPUT_TOKENS, completion_tokens: 500, total_tokens: INPUT_TOKENS + 500 },
    }),
    "data: [DONE]\n\n",
  ],
};

const MESSAGE = { type: "message", id: "msg_68a1f0c2d4b48190a7e3", role: "assistant", content: [] };
const CALL = { type: "function_call", id: "fc_1", call_id: "call_1", name: TOOL_NAME };

const responses = {
  start: () => [event("response.output_item.added", { output_index: 0, item: MESSAGE })],
  delta: (delta, sequence_number) =>
    event("response.output_text.delta", {
      sequence_number,
      item_id: MESSAGE.id,
      output_index: 0,
      content_index: 0,
      delta,
    }),
  end: (json) => [
    event("response.output_item.added", { output_index: 1, item: { ...CALL, arguments: "" } }),
    event("response.output_item.done", { output_index: 1, item: { ...CALL, arguments: json } }),
    event("response.completed", {
      response: { output: [], usage: { input_tokens: INPUT_TOKENS, output_tokens: 500 } },
    }),
  ],
};

const candidate = (part, candidatesTokenCount, finishReason) =>
  data({
    candidates: [{ content: { role: "model", parts: [part] }, finishReason, index: 0 }],
    usageMetadata: { promptTokenCount: INPUT_TOKENS, candidatesTokenCount },
    modelVersion: "mock-model",
  });

const gemini = {
  start: () => [],
  delta: (text, index) => candidate({ text }, index + 1),
  end: (json) => [candidate({ functionCall: { name: TOOL_NAME, args: JSON.parse(json) } }, 500, "STOP")],
};

const anthropic = {
  start: () => [
    event("message_start", { message: { ...MESSAGE, model: "mock-model", usage: { input_tokens: INPUT_TOKENS } } }),
    event("content_block_start", { index: 0, content_block: { type: "text", text: "" } }),
  ],
  delta: (text) => event("content_block_delta", { index: 0, delta: { type: "text_delta", text } }),
  end: (partial_json) => [
    event("content_block_stop", { index: 0 }),
    event("content_block_start", {
      index: 1,
      content_block: { type: "tool_use", id: "toolu_1", name: TOOL_NAME, input: {} },
    }),
    event("content_block_delta", { index: 1, delta: { type: "input_json_delta", partial_json } }),
    event("content_block_stop", { index: 1 }),
    event("message_delta", { delta: { stop_reason: "tool_use" }, usage: { output_tokens: 500 } }),
    event("message_stop"),
  ],
};

export const REPLIES = {
  "/chat/completions": chat,
  "/responses": responses,
  "?alt=sse": gemini,
  "/messages": anthropic,
};
