import { estimateTokenCount } from "tokenx";
import type { JsonObject } from "../../contracts/json.ts";
import type { MessagesRequest, RequestBlock } from "./messages.ts";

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
  return count(request, CAREFUL);
}

/** The same from the lengths of its strings, none of which is read: cheap enough for every request. */
export function roughInputTokens(request: MessagesRequest): number {
  return count(request, ROUGH);
}

function count(request: MessagesRequest, measure: Measure): number {
  let tokens = countContent(request.system, measure);
  for (const tool of request.tools ?? []) tokens += measure.json(tool);
  for (const { content } of request.messages) tokens += TOKENS_PER_MESSAGE + countContent(content, measure);
  if (request.output_config?.format) tokens += measure.json(request.output_config.format.schema);
  return Math.ceil(tokens);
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
