import { estimateTokenCount } from "tokenx";
import type { JsonObject } from "../../contracts/json.ts";
import type { PromptParts } from "../../contracts/models.ts";
import type { MessagesRequest, RequestBlock, RequestTool } from "./messages.ts";

const CHARS_PER_TOKEN = 4;
const TOKENS_PER_MESSAGE = 4;
/** What Claude charges for the largest image that it does not scale down. */
const TOKENS_PER_IMAGE = 1600;
/** A page is some 2,000 tokens, as text and as a picture, and some 50,000 characters of base64. */
const TOKENS_PER_PDF_PAGE = 2000;
const BASE64_CHARS_PER_PDF_PAGE = 50_000;

interface Measure {
  text(text: string): number;
  json(value: unknown): number;
}

const CAREFUL: Measure = {
  text: (text) => estimateTokenCount(text),
  json: (value) => estimateTokenCount(JSON.stringify(value)),
};
const ROUGH: Measure = {
  text: (text) => text.length / CHARS_PER_TOKEN,
  json: (value) => jsonLength(value) / CHARS_PER_TOKEN,
};

/** The size of the whole prompt, read word by word. */
export function estimateInputTokens(request: MessagesRequest): number {
  return totalOf(count(request, CAREFUL));
}

/** The same from the lengths of its strings, none of which is read: cheap enough for every request. */
export function roughInputTokens(request: MessagesRequest): number {
  return totalOf(roughPromptParts(request));
}

/** That count, by what fills the prompt. */
export function roughPromptParts(request: MessagesRequest): PromptParts {
  return count(request, ROUGH);
}

/** That count for one tool's definition. */
export function roughToolTokens(tool: RequestTool): number {
  return ROUGH.json(tool);
}

/** The tokens of all the parts together. */
export function totalOf({ system, tools, messages, results }: PromptParts): number {
  return Math.ceil(system + tools + messages + results);
}

function count(request: MessagesRequest, measure: Measure): PromptParts {
  const parts = { system: countContent(request.system, measure), tools: 0, messages: 0, results: 0 };
  for (const tool of request.tools ?? []) parts.tools += measure.json(tool);
  for (const { content } of request.messages) {
    parts.messages += TOKENS_PER_MESSAGE;
    if (typeof content === "string") parts.messages += measure.text(content);
    else
      for (const block of content)
        parts[block.type === "tool_result" ? "results" : "messages"] += countBlock(block, measure);
  }
  if (request.output_config?.format) parts.system += measure.json(request.output_config.format.schema);
  return parts;
}

function countContent(content: unknown, measure: Measure): number {
  if (typeof content === "string") return measure.text(content);
  let tokens = 0;
  for (const block of (content ?? []) as RequestBlock[]) tokens += countBlock(block, measure);
  return tokens;
}

function countBlock(block: RequestBlock, measure: Measure): number {
  switch (block.type) {
    case "text":
      return measure.text(block.text as string);
    case "thinking":
      return measure.text(block.thinking as string);
    case "redacted_thinking":
      return 0;
    case "tool_use":
      return TOKENS_PER_MESSAGE + measure.text(block.name as string) + measure.json(block.input);
    case "tool_result":
      return TOKENS_PER_MESSAGE + countContent(block.content, measure);
    case "image":
      return TOKENS_PER_IMAGE;
    case "document":
      return countDocument(block.source as JsonObject, measure);
    default:
      return measure.json(block);
  }
}

function countDocument({ type, data, content }: JsonObject, measure: Measure): number {
  if (type === "text") return countContent(data, measure);
  if (type === "content") return countContent(content, measure);
  const pages = typeof data === "string" ? Math.ceil(data.length / BASE64_CHARS_PER_PDF_PAGE) : 1;
  return pages * TOKENS_PER_PDF_PAGE;
}

function jsonLength(value: unknown): number {
  if (typeof value === "string") return value.length + 2;
  if (typeof value !== "object" || value === null) return 4;
  let length = 2;
  if (Array.isArray(value)) for (const item of value) length += jsonLength(item) + 1;
  else for (const key in value) length += key.length + 4 + jsonLength((value as JsonObject)[key]);
  return length;
}
