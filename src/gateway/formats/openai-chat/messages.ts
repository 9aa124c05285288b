import type { JsonObject } from "../../../contracts/json.ts";
import type { Quirks } from "../../../contracts/quirks.ts";
import { joinText } from "../conversation/content.ts";
import type { AssistantTurn, Conversation, Drop, UserTurn } from "../format.ts";
import type { Cacheable, ContentBlock } from "../messages.ts";
import { resultText, toUrl } from "../openai-content.ts";
import { replayReasoning } from "./reasoning.ts";

const BRIDGE = "I have the tool results.";

export function encodeMessages({ system, turns, drop }: Conversation, quirks: Quirks): JsonObject[] {
  const messages: JsonObject[] = [];
  if (system.length > 0) messages.push({ role: "system", content: encodeContent(system, quirks, drop) });
  for (const turn of turns) {
    if (turn.role === "assistant") messages.push(encodeAssistant(turn, quirks, drop));
    else addUserTurn(messages, turn as UserTurn, quirks, drop);
  }
  return messages;
}

function addUserTurn(messages: JsonObject[], { results, content }: UserTurn, quirks: Quirks, drop: Drop): void {
  for (const { result } of results) {
    messages.push({
      role: "tool",
      tool_call_id: result.tool_use_id,
      content: resultText(result),
      cache_control: result.cache_control ?? lastMarker(result.content),
    });
  }
  if (content.length === 0) return;
  const lastResult = results.length > 0 ? messages.at(-1) : undefined;
  if (lastResult && !quirks.userAfterTool) {
    if (content.every(isText)) {
      lastResult.content += `\n\n${joinText(content)}`;
      return;
    }
    messages.push({ role: "assistant", content: BRIDGE });
  }
  messages.push({ role: "user", content: encodeContent(content, quirks, drop) });
}

function encodeAssistant(turn: AssistantTurn, quirks: Quirks, drop: Drop): JsonObject {
  const { fields, prefix = "", callExtras } = replayReasoning(turn, quirks.reasoningReplay, drop);
  const calls = turn.content
    .filter((block) => block.type === "tool_use")
    .map(({ id, name, input }, position) => ({
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
      extra_content: callExtras?.[position],
    }));
  return {
    role: "assistant",
    content: prefix + joinText(turn.content) || null,
    ...fields,
    tool_calls: calls.length > 0 ? calls : undefined,
    cache_control: lastMarker(turn.content as Cacheable[]),
  };
}

/** Plain text goes as a string, which every server takes, unless its parts can carry cache markers. */
function encodeContent(blocks: ContentBlock[], quirks: Quirks, drop: Drop): string | JsonObject[] {
  if (!quirks.cacheMarkers && blocks.every(isText)) return joinText(blocks);
  return blocks.map((block) => ({ ...encodePart(block, drop), cache_control: block.cache_control ?? undefined }));
}

function encodePart(block: ContentBlock, drop: Drop): JsonObject {
  if (block.type === "text") return { type: "text", text: block.text };
  const url = toUrl(block.source);
  if (block.type === "image") return { type: "image_url", image_url: { url } };
  if (block.source.type === "base64") return { type: "file", file: { filename: "document.pdf", file_data: url } };
  drop("PDF by URL", "Chat Completions takes only a file's bytes");
  return { type: "text", text: `[PDF left out: ${url}]` };
}

function isText({ type }: ContentBlock): boolean {
  return type === "text";
}

function lastMarker(blocks: readonly Cacheable[]): JsonObject | undefined {
  return blocks.findLast((block) => block.cache_control)?.cache_control ?? undefined;
}
