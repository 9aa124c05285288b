import assert from "node:assert/strict";

const DELTAS: Record<string, Record<string, string>> = {
  text: { text_delta: "text" },
  thinking: { thinking_delta: "thinking", signature_delta: "signature" },
  tool_use: { input_json_delta: "partial_json" },
};
const STOP_REASONS = "end_turn tool_use max_tokens stop_sequence refusal pause_turn model_context_window_exceeded";

/** Holds a stream to Anthropic's grammar. One that failed may stop anywhere, but never claims to have ended. */
export function assertValidStream(stream: string, failed: boolean, relayed: boolean) {
  const frames = stream.split("\n\n");
  assert.equal(frames.pop(), "");
  const events = frames.map((frame) => {
    const [, name, data] = /^event: ([^\n]+)\ndata: ([^\n]+)$/.exec(frame) ?? assert.fail(`Not an event: ${frame}`);
    const event = JSON.parse(data);
    assert.equal(event.type, name);
    return event;
  });
  if (failed && events.length === 0) return;

  const start = events.shift();
  assert.equal(start.type, "message_start");
  assert.match(start.message.id, /^[\w-]+$/);
  assert.deepEqual([start.message.role, start.message.content], ["assistant", []]);
  if (failed) return void checkBlocks(events);

  const [end, stop] = events.splice(-2);
  assert.deepEqual([end.type, stop.type], ["message_delta", "message_stop"]);
  const { calls, open } = checkBlocks(events);
  assert.equal(open, false);
  const reason = end.delta.stop_reason;
  // Anthropic adds stop reasons, so a relay passes on those that it does not know.
  assert(
    relayed ? typeof reason === "string" : STOP_REASONS.split(" ").includes(reason),
    `Unknown stop reason ${reason}`,
  );
  if (reason === "tool_use" || reason === "end_turn") assert.equal(reason === "tool_use", calls > 0);
  for (const name of ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"]) {
    assert(Number.isInteger(end.usage[name]) && end.usage[name] >= 0, `${name} is ${end.usage[name]}`);
  }
}

function checkBlocks(events) {
  const ids = new Set();
  let index = -1;
  let open: string | undefined;
  let json = "";
  for (const event of events) {
    if (event.type === "content_block_start") {
      assert.equal(open, undefined);
      assert.equal(event.index, ++index);
      const block = event.content_block;
      open = block.type;
      assert.equal(typeof open, "string");
      json = "";
      if (open === "text" || open === "thinking") assert.equal(typeof block[open], "string");
      if (open === "tool_use") {
        assert.match(block.id, /^[\w-]+$/);
        assert.match(block.name, /./s);
        assert(!ids.has(block.id), "A call id repeats");
        ids.add(block.id);
      }
    } else if (event.type === "content_block_delta") {
      assert(open && event.index === index, "A delta outside its block");
      if (DELTAS[open] && Object.values(DELTAS).some((types) => event.delta.type in types)) {
        assert.equal(typeof event.delta[DELTAS[open][event.delta.type]], "string");
      }
      json += event.delta.partial_json ?? "";
    } else if (event.type === "content_block_stop") {
      assert(open && event.index === index, "A stop outside its block");
      if (open === "tool_use") assert.equal(Object.getPrototypeOf(JSON.parse(json)), Object.prototype);
      open = undefined;
    } else {
      // Clients ignore events that they do not know, and Anthropic's own are relayed.
      assert(!event.type.startsWith("message_"), `${event.type} among the blocks`);
    }
  }
  return { calls: ids.size, open: open !== undefined };
}
