import type { JsonObject } from "../../../contracts/json.ts";
import { wellFormedJson } from "../../../contracts/text.ts";
import type { AssistantBlock, Conversation, Drop, ToolResult } from "../format.ts";
import type { ContentBlock, TextBlock, ToolUseBlock } from "../messages.ts";
import { resultText, toUrl } from "../openai-content.ts";
import { type CarriedItem, type CarriedReasoning, readTurn } from "./carried.ts";

/** Every message names its type: OpenAI infers it, but local servers do not. */
export function encodeInput({ turns, drop }: Conversation): JsonObject[] {
  const items: JsonObject[] = [];
  for (const turn of turns) {
    if (turn.role === "assistant") {
      addAssistantItems(items, turn.content, drop);
      continue;
    }
    if (turn.role === "user") {
      for (const { result } of turn.results) items.push(encodeResult(result));
    }
    const role = turn.role === "user" ? "user" : "developer";
    if (turn.content.length > 0) items.push({ type: "message", role, content: turn.content.map(encodePart) });
  }
  return items;
}

function addAssistantItems(items: JsonObject[], blocks: AssistantBlock[], drop: Drop): void {
  // Reasoning waits here for the item that it led to: alone, it is refused.
  let waiting: JsonObject[] = [];
  let next: CarriedItem | undefined;
  const signatures = readTurn(blocks);
  for (const [index, block] of blocks.entries()) {
    if (block.type === "thinking") {
      const carried = signatures[index] ?? {};
      next = carried.next;
      if (carried.reasoning) waiting.push(encodeReasoning(carried.reasoning, block.thinking));
      else if (block.thinking !== "") drop("thinking", "the provider gave no form of it that can be sent back");
    } else if (block.type !== "redacted_thinking") {
      items.push(...waiting, block.type === "text" ? encodeAnswer(block, next) : encodeCall(block, next));
      waiting = [];
      next = undefined;
    }
  }
  if (waiting.length > 0) drop("thinking", "nothing followed it");
}

function encodeReasoning({ id, encrypted }: CarriedReasoning, text: string): JsonObject {
  if (!encrypted) return { type: "reasoning", id, summary: [], content: [{ type: "reasoning_text", text }] };
  const summary = text === "" ? [] : [{ type: "summary_text", text }];
  return { type: "reasoning", id, summary, encrypted_content: encrypted };
}

function encodeAnswer({ text }: TextBlock, carried: CarriedItem | undefined): JsonObject {
  const own = carried?.type === "message" ? carried : undefined;
  const content = [{ type: "output_text", text, annotations: [] }];
  return { type: "message", id: own?.id, role: "assistant", status: "completed", phase: own?.phase, content };
}

function encodeCall({ id, name, input }: ToolUseBlock, carried: CarriedItem | undefined): JsonObject {
  const own = carried?.type === "function_call" ? carried : undefined;
  return { type: "function_call", id: own?.id, call_id: id, name, arguments: wellFormedJson(input) };
}

function encodeResult(result: ToolResult): JsonObject {
  const { tool_use_id, content } = result;
  const output = content.every(({ type }) => type === "text") ? resultText(result) : content.map(encodePart);
  return { type: "function_call_output", call_id: tool_use_id, output };
}

function encodePart(block: ContentBlock): JsonObject {
  if (block.type === "text") return { type: "input_text", text: block.text };
  if (block.type === "image") return { type: "input_image", image_url: toUrl(block.source), detail: "auto" };
  if (block.source.type === "url") return { type: "input_file", file_url: block.source.url };
  return { type: "input_file", filename: "document.pdf", file_data: toUrl(block.source) };
}
