import type { JsonObject } from "../../contracts/json.ts";
import { randomId } from "../signer.ts";
import { type Call, CONTENT_SENT, type Completion, type Events, namedEvent } from "../wire.ts";

type Emit = (type: string, data: JsonObject) => string;

/** An output item: as it opens, as it closes, and the events between. */
interface Output {
  added: JsonObject;
  done: JsonObject & { id: string };
  events(emit: Emit): Events;
}

export function reply(completion: Completion, call: Call): JsonObject {
  return { ...envelope(completion), ...ending(completion, outputs(completion, call)) };
}

export function* events(completion: Completion, call: Call): Events {
  let sequence = 0;
  const emit: Emit = (type, data) => namedEvent(`response.${type}`, { sequence_number: sequence++, ...data });
  const response = envelope(completion);
  const items = outputs(completion, call);
  yield emit("created", { response });
  yield emit("in_progress", { response });
  for (const [output_index, item] of items.entries()) {
    yield emit("output_item.added", { output_index, item: item.added });
    yield* item.events((type, data) => emit(type, { item_id: item.done.id, output_index, ...data }));
    const done = call.dialect.lateEncryptedContent ? { ...item.done, encrypted_content: undefined } : item.done;
    yield emit("output_item.done", { output_index, item: done });
  }
  yield CONTENT_SENT;
  const end = ending(completion, items);
  yield emit(end.status, { response: { ...response, ...end } });
}

function envelope({ model }: Completion): JsonObject {
  return {
    id: `resp_${randomId(48)}`,
    object: "response",
    created_at: Math.floor(Date.now() / 1000),
    status: "in_progress",
    model,
    error: null,
    incomplete_details: null,
    output: [],
    usage: null,
  };
}

function ending({ stop, usage }: Completion, items: Output[]): JsonObject & { status: string } {
  const input = usage.input + usage.cacheRead + usage.cacheWrite;
  return {
    status: stop ? "incomplete" : "completed",
    incomplete_details: stop ? { reason: stop === "max_tokens" ? "max_output_tokens" : "content_filter" } : null,
    output: items.map((item) => item.done),
    usage: {
      input_tokens: input,
      input_tokens_details: {
        cached_tokens: usage.cacheRead,
        ...(usage.cacheWrite > 0 && { cache_write_tokens: usage.cacheWrite }),
      },
      output_tokens: usage.output,
      output_tokens_details: { reasoning_tokens: usage.reasoning },
      total_tokens: input + usage.output,
    },
  };
}

function outputs(completion: Completion, call: Call): Output[] {
  return [
    ...(completion.thinking ? [reasoning(completion, call)] : []),
    ...(completion.text ? [message(completion)] : []),
    ...completion.toolCalls.map(({ name, input }) => functionCall(name, JSON.stringify(input), completion)),
  ];
}

function reasoning({ thinking: text, split }: Completion, { body, signer }: Call): Output {
  const added = { id: `rs_${randomId(48)}`, type: "reasoning", summary: [] };
  const part = { type: "summary_text", text };
  const asked = Array.isArray(body.include) && body.include.includes("reasoning.encrypted_content");
  return {
    added,
    done: { ...added, summary: [part], ...(asked && { encrypted_content: signer.seal(added.id) }) },
    *events(emit) {
      yield emit("reasoning_summary_part.added", { summary_index: 0, part: { ...part, text: "" } });
      for (const delta of split(text)) {
        yield emit("reasoning_summary_text.delta", { summary_index: 0, delta });
        yield CONTENT_SENT;
      }
      yield emit("reasoning_summary_text.done", { summary_index: 0, text });
      yield emit("reasoning_summary_part.done", { summary_index: 0, part });
    },
  };
}

function message({ text, split }: Completion): Output {
  const added = { id: `msg_${randomId(48)}`, type: "message", role: "assistant", status: "in_progress", content: [] };
  const part = { type: "output_text", text, annotations: [] };
  return {
    added,
    done: { ...added, status: "completed", content: [part] },
    *events(emit) {
      yield emit("content_part.added", { content_index: 0, part: { ...part, text: "" } });
      for (const delta of split(text)) {
        yield emit("output_text.delta", { content_index: 0, delta });
        yield CONTENT_SENT;
      }
      yield emit("output_text.done", { content_index: 0, text });
      yield emit("content_part.done", { content_index: 0, part });
    },
  };
}

function functionCall(name: string, json: string, { split }: Completion): Output {
  const call = { id: `fc_${randomId(48)}`, type: "function_call", call_id: `call_${randomId(24)}`, name };
  return {
    added: { ...call, status: "in_progress", arguments: "" },
    done: { ...call, status: "completed", arguments: json },
    *events(emit) {
      for (const delta of split(json)) {
        yield emit("function_call_arguments.delta", { delta });
        yield CONTENT_SENT;
      }
      yield emit("function_call_arguments.done", { arguments: json });
    },
  };
}
