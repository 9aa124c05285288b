import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import type { ToolOutput } from "../../contracts/events.ts";
import type { ToolResult } from "../provider.ts";

const MODEL_IMAGE = /^image\/(png|jpeg|gif|webp)$/;

function toOutput(part: CallToolResult["content"][number]): ToolOutput {
  const text = (value: string): ToolOutput => ({ type: "text", text: value });
  const binary = (data: string, mediaType = "unknown"): ToolOutput =>
    MODEL_IMAGE.test(mediaType)
      ? { type: "image", mediaType, data }
      : text(`[${Buffer.byteLength(data, "base64")} bytes of ${mediaType}, which cannot be shown]`);
  switch (part.type) {
    case "text":
      return text(part.text);
    case "resource_link":
      return text([part.name, part.uri, part.description].filter(Boolean).join("\n"));
    case "resource": {
      const { resource } = part;
      return "text" in resource ? text(`${resource.uri}\n${resource.text}`) : binary(resource.blob, resource.mimeType);
    }
    default:
      return binary(part.data, part.mimeType);
  }
}

/** A server's result as the text and images that every model takes. */
export function toToolResult(result: CallToolResult, redact: (text: string) => string): ToolResult {
  const content = result.content.map(toOutput);
  if (content.length === 0) content.push({ type: "text", text: JSON.stringify(result.structuredContent) ?? "Done." });
  return {
    isError: result.isError,
    content: content.map((part) => (part.type === "text" ? { ...part, text: redact(part.text) } : part)),
  };
}
