import { z } from "zod";

// Objects are loose here because the fields they may hold depend on the request's betas.
const source = z.looseObject({ type: z.string(), media_type: z.string().optional(), data: z.string().optional() });
const text = z.looseObject({ type: z.literal("text"), text: z.string() });
const image = z.looseObject({ type: z.literal("image"), source });
const document = z.looseObject({ type: z.literal("document"), source });
const searchResult = z.looseObject({ type: z.literal("search_result") });
const toolReference = z.looseObject({ type: z.literal("tool_reference"), tool_name: z.string() });
const toolUse = z.looseObject({
  type: z.literal("tool_use"),
  id: z.string().regex(/^[a-zA-Z0-9_-]+$/),
  name: z.string().min(1),
  input: z.record(z.string(), z.unknown()),
});
const toolResult = z.looseObject({
  type: z.literal("tool_result"),
  tool_use_id: z.string(),
  is_error: z.boolean().optional(),
  content: z
    .union([z.string(), z.array(z.discriminatedUnion("type", [text, image, document, searchResult, toolReference]))])
    .optional(),
});
const block = z.discriminatedUnion("type", [
  text,
  image,
  document,
  searchResult,
  toolUse,
  toolResult,
  z.looseObject({ type: z.literal("thinking"), thinking: z.string(), signature: z.string() }),
  z.looseObject({ type: z.literal("redacted_thinking"), data: z.string() }),
  z.looseObject({ type: z.enum(["server_tool_use", "web_search_tool_result", "web_fetch_tool_result"]) }),
  z.looseObject({ type: z.enum(["tool_addition", "tool_removal"]) }),
]);
const message = z.looseObject({
  role: z.enum(["user", "assistant", "system"]),
  content: z.union([z.string(), z.array(block)]),
});

export const requestShape = z.looseObject({
  model: z.string().min(1),
  max_tokens: z.int().min(1).optional(),
  messages: z.array(message).min(1, "at least one message is required"),
  system: z.union([z.string(), z.array(text)]).optional(),
  tools: z
    .array(z.looseObject({ name: z.string().regex(/^[a-zA-Z0-9_-]{1,128}$/), type: z.string().nullish() }))
    .optional(),
  tool_choice: z.looseObject({ type: z.enum(["auto", "any", "tool", "none"]), name: z.string().optional() }).optional(),
  thinking: z
    .looseObject({
      type: z.enum(["enabled", "adaptive", "between_tools", "disabled"]),
      budget_tokens: z.int().min(1024).optional(),
      block_binding: z.strictObject({ prefix_mismatch_behavior: z.enum(["error", "drop_block"]).nullish() }).nullish(),
    })
    .optional(),
  output_config: z
    .looseObject({
      effort: z.enum(["low", "medium", "high", "xhigh", "max"]).nullish(),
      format: z.strictObject({ type: z.literal("json_schema"), schema: z.record(z.string(), z.unknown()) }).nullish(),
    })
    .optional(),
  stop_sequences: z.array(z.string()).optional(),
  stream: z.boolean().optional(),
  temperature: z.number().min(0).max(1).optional(),
  metadata: z.strictObject({ user_id: z.string().max(512).nullish() }).optional(),
});

export type Request = z.infer<typeof requestShape>;
export type Message = z.infer<typeof message>;
export type Block = z.infer<typeof block> | z.infer<typeof toolReference>;

export function blocksOf(content: string | Block[] | undefined): Block[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}
