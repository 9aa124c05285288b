import { z } from "zod";

// Objects are loose here because the fields they may hold depend on the dialect.
const part = z.discriminatedUnion("type", [
  z.looseObject({ type: z.literal("text"), text: z.string() }),
  z.looseObject({
    type: z.literal("thinking"),
    thinking: z.array(z.strictObject({ type: z.literal("text"), text: z.string() })),
  }),
  z.looseObject({
    type: z.literal("image_url"),
    image_url: z.strictObject({ url: z.string(), detail: z.enum(["auto", "low", "high"]).optional() }),
  }),
  z.looseObject({
    type: z.literal("file"),
    file: z.strictObject({ filename: z.string(), file_data: z.string().startsWith("data:") }),
  }),
]);
const content = z.union([z.string(), z.array(part).min(1)]);
const name = z.string().regex(/^[a-zA-Z0-9_-]{1,64}$/);
const toolCall = z.looseObject({
  id: z.string().min(1),
  type: z.literal("function"),
  function: z.strictObject({ name, arguments: z.string() }),
});
const message = z.discriminatedUnion("role", [
  z.looseObject({ role: z.enum(["system", "developer", "user"]), content }),
  z.looseObject({ role: z.literal("tool"), content, tool_call_id: z.string() }),
  z.looseObject({
    role: z.literal("assistant"),
    content: content.nullish(),
    tool_calls: z.array(toolCall).min(1).optional(),
    reasoning_content: z.string().nullish(),
    reasoning: z.string().nullish(),
    reasoning_details: z
      .array(z.looseObject({ type: z.string(), text: z.string().nullish(), signature: z.string().nullish() }))
      .optional(),
  }),
]);
const tool = z.looseObject({
  type: z.literal("function"),
  function: z.strictObject({
    name,
    description: z.string().optional(),
    parameters: z.unknown().optional(),
    strict: z.boolean().nullish(),
  }),
});
const jsonSchema = z.strictObject({
  name,
  description: z.string().optional(),
  schema: z.unknown(),
  strict: z.boolean().nullish(),
});

export const requestShape = z.looseObject({
  model: z.string().min(1),
  messages: z.array(message).min(1),
  tools: z.array(tool).min(1).max(128).optional(),
  tool_choice: z
    .union([
      z.enum(["none", "auto", "required"]),
      z.strictObject({ type: z.literal("function"), function: z.strictObject({ name: z.string() }) }),
    ])
    .optional(),
  response_format: z
    .discriminatedUnion("type", [
      z.strictObject({ type: z.enum(["text", "json_object"]) }),
      z.strictObject({ type: z.literal("json_schema"), json_schema: jsonSchema }),
    ])
    .optional(),
  max_tokens: z.int().min(1).nullish(),
  max_completion_tokens: z.int().min(1).nullish(),
  stop: z.union([z.string(), z.array(z.string()).max(4)]).nullish(),
  stream: z.boolean().nullish(),
  stream_options: z.looseObject({ include_usage: z.boolean().optional() }).nullish(),
  temperature: z.number().min(0).max(2).nullish(),
  reasoning_effort: z.enum(["none", "minimal", "low", "medium", "high", "xhigh", "max"]).nullish(),
  prompt_cache_key: z.string().max(64).nullish(),
  user: z.string().max(128).optional(),
});

export type Request = z.infer<typeof requestShape>;
export type Message = z.infer<typeof message>;
export type Part = z.infer<typeof part>;

export function partsOf({ content }: Message): Part[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}
