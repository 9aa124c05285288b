import { joinText } from "./conversation/content.ts";
import type { ToolResult } from "./format.ts";
import type { MediaSource } from "./messages.ts";

// How both of OpenAI's formats write media and tool results.

const EMPTY_RESULT = "(no output)";

export function toUrl(source: MediaSource): string {
  return source.type === "url" ? source.url : `data:${source.media_type};base64,${source.data}`;
}

/** A result has no error flag, so the text says it. */
export function resultText({ content, is_error }: ToolResult): string {
  const text = joinText(content) || EMPTY_RESULT;
  return is_error ? `Error: ${text}` : text;
}
