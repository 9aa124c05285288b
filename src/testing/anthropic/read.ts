import { History, lines } from "../history.ts";
import { readShape } from "../refusal.ts";
import type { Call, ParsedRequest } from "../wire.ts";
import { staleBlocks } from "./binding.ts";
import { check } from "./check.ts";
import { type Block, blocksOf, requestShape } from "./shape.ts";

export function read(call: Call): ParsedRequest {
  const request = readShape(requestShape, call.body);
  check(request, call);
  const stale = new Set(staleBlocks(request, call));
  const history = new History();
  for (const { role, content } of request.messages) {
    for (const block of blocksOf(content)) {
      if (!stale.has(block)) readBlock(block, role === "assistant" ? role : "user", history);
    }
  }
  return {
    model: request.model,
    system: textOf(blocksOf(request.system)),
    tools: request.tools?.map((tool) => tool.name) ?? [],
    messages: history.messages,
    stream: request.stream ?? false,
    maxTokens: request.max_tokens,
    stopSequences: request.stop_sequences ?? [],
  };
}

function readBlock(block: Block, role: "user" | "assistant", history: History): void {
  if (block.type === "text") history.text(role, block.text);
  else if (block.type === "thinking") history.thinking(block.thinking);
  else if (block.type === "image") history.turn(role).images++;
  else if (block.type === "document") history.turn(role).documents++;
  else if (block.type === "tool_use") history.call(block.id, block.name, block.input);
  else if (block.type === "tool_result") {
    const parts = blocksOf(block.content);
    history.result(block.tool_use_id, textOf(parts));
    for (const part of parts) if (part.type !== "text") readBlock(part, role, history);
  }
}

function textOf(blocks: Block[]): string {
  return lines(blocks.map((block) => (block.type === "text" ? block.text : "")));
}
