import { specTypeSchemas } from "@modelcontextprotocol/client";
import { z } from "zod";
import type { ToolOutput } from "../../contracts/events.ts";
import type { ToolResult } from "../provider.ts";

const MODEL_IMAGE = /^image\/(png|jpeg|gif|webp)$/;

// The library's schemas refuse a whole reply for one field that a server has left out or made null.
export const toolPageSchema = z.object({
  tools: z.array(
    z.object({
      name: z.string(),
      title: z.string().nullish(),
      description: z.string().nullish(),
      inputSchema: z.record(z.string(), z.unknown()).nullish(),
      execution: z.object({ taskSupport: z.string().nullish() }).nullish(),
    }),
  ),
  nextCursor: z.string().nullish(),
});
export const resultSchema = z.object({
  content: z.array(z.unknown()).nullish(),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().nullish(),
});

function toOutput(given: unknown): ToolOutput {
  const text = (value: string): ToolOutput => ({ type: "text", text: value });
  const binary = (data: string, mediaType = "unknown"): ToolOutput =>
    MODEL_IMAGE.test(mediaType)
      ? { type: "image", mediaType, data }
      : text(`[${Buffer.byteLength(data, "base64")} bytes of ${mediaType}, which cannot be shown]`);
  const fields = Object.entries(given ?? {}).filter(([, value]) => value !== null);
  const checked = specTypeSchemas.ContentBlock["~standard"].validate(Object.fromEntries(fields));
  if (checked.issues) return text(JSON.stringify(given));
  const part = checked.value;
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
export function toToolResult(result: z.output<typeof resultSchema>, redact: (text: string) => string): ToolResult {
  const content = result.content?.map(toOutput) ?? [];
  if (content.length === 0) {
    const text = JSON.stringify(result.structuredContent ?? undefined) ?? "It returned nothing.";
    content.push({ type: "text", text });
  }
  return {
    isError: result.isError ?? false,
    content: content.map((part) => (part.type === "text" ? { ...part, text: redact(part.text) } : part)),
  };
}
