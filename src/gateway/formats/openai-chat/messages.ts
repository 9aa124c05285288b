import type { JsonObject } from "../../../contracts/json.ts";
import type { Quirks } from "../../../contracts/quirks.ts";
import { wellFormedJson } from "../../../contracts/text.ts";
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
  const last = results.at(-1)?.result;
  const clashes = last !== undefined && content.length > 0 && !quirks.userAfterTool;
  const folds = clashes && content.every(isText);
  for (const { result } of results) {
    const text = resultText(result) + (folds && result === last ? `\n\n${joinText(content)}` : "");
    const marked = encodeText(text, quirks, [...result.content, result]);
    messages.push({ role: "tool", tool_call_id: result.tool_use_id, content: marked });
  }
  if (content.length === 0 || folds) return;
  if (clashes) messages.push({ role: "assistant", content: BRIDGE });
  messages.push({ role: "user", content: encodeContent(content, quirks, drop) });
}

function encodeAssistant(turn: AssistantTurn, quirks: Quirks, drop: Drop): JsonObject {
  const { fields, prefix = "", part, callExtras } = replayReasoning(turn, quirks.reasoningReplay, drop);
  const calls = turn.content
    .filter((block) => block.type === "tool_use")
    .map(({ id, name, input }, position) => ({
      id,
      type: "function",
      function: { name, arguments: wellFormedJson(input) },
      extra_content: callExtras?.[position],
    }));
  const text = prefix + joinText(turn.content);
  if (text === "" && (turn.content as Cacheable[]).some((block) => block.cache_control)) {
    drop("cache_control", "a message of only calls has no part to carry it");
  }
  const parts = part && [part, ...(text === "" ? [] : [{ type: "text", text }])];
  return {
    role: "assistant",
    content: parts ?? (text === "" ? null : encodeText(text, quirks, turn.content as Cacheable[])),
    ...fields,
    tool_calls: calls.length > 0 ? calls : undefined,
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

/** A cache marker belongs on a content part, never on the message. `sources` are the blocks that made the text. */
function encodeText(text: string, quirks: Quirks, sources: readonly Cacheable[]): string | JsonObject[] {
  if (!quirks.cacheMarkers) return text;
  return [{ type: "text", text, cache_control: sources.findLast((block) => block.cache_control)?.cache_control }];
}
