import { z } from "zod";

const status = z.enum(["in_progress", "completed", "incomplete"]).nullish();
const id = z.string().max(64).nullish();
const callId = z.string().min(1).max(64);
const name = z.string().regex(/^[a-zA-Z0-9_-]{1,64}$/);
const inputPart = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("input_text"), text: z.string() }),
  z.strictObject({
    type: z.literal("input_image"),
    image_url: z.string(),
    detail: z.enum(["auto", "low", "high", "original"]).optional(),
  }),
  z.strictObject({
    type: z.literal("input_file"),
    filename: z.string().optional(),
    file_data: z.string().startsWith("data:").optional(),
    file_url: z.string().optional(),
  }),
]);
const outputPart = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("output_text"),
    text: z.string(),
    annotations: z.array(z.unknown()).optional(),
    logprobs: z.array(z.unknown()).optional(),
  }),
  z.strictObject({ type: z.literal("refusal"), refusal: z.string() }),
]);
const input = z.union([z.string(), z.array(inputPart)]);
const message = { type: z.literal("message").optional(), id, status };
const item = z.discriminatedUnion("type", [
  z.discriminatedUnion("role", [
    z.strictObject({ ...message, role: z.enum(["user", "system", "developer"]), content: input }),
    z.strictObject({
      ...message,
      role: z.literal("assistant"),
      content: z.union([z.string(), z.array(outputPart)]),
      phase: z.enum(["commentary", "final_answer"]).nullish(),
    }),
  ]),
  z.strictObject({ type: z.literal("function_call"), id, status, call_id: callId, name, arguments: z.string() }),
  z.strictObject({ type: z.literal("function_call_output"), id, status, call_id: callId, output: input }),
  z.strictObject({
    type: z.literal("reasoning"),
    id,
    summary: z.array(z.strictObject({ type: z.literal("summary_text"), text: z.string() })),
    content: z.array(z.unknown()).max(0).nullish(),
    encrypted_content: z.string().nullish(),
  }),
]);
const tool = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("function"),
    name,
    description: z.string().nullish(),
    parameters: z.unknown().optional(),
    strict: z.boolean().nullish(),
  }),
  z.looseObject({ type: z.literal("web_search") }),
]);
const textFormat = z.discriminatedUnion("type", [
  z.strictObject({ type: z.enum(["text", "json_object"]) }),
  z.strictObject({
    type: z.literal("json_schema"),
    name,
    description: z.string().optional(),
    schema: z.unknown(),
    strict: z.boolean().nullish(),
  }),
]);

export const requestShape = z.strictObject({
  model: z.string().min(1),
  instructions: z.string().nullish(),
  input: z.union([z.string(), z.array(item).min(1)]),
  tools: z.array(tool).optional(),
  tool_choice: z
    .union([
      z.enum(["none", "auto", "required"]),
      z.strictObject({ type: z.literal("function"), name }),
      z.strictObject({ type: z.literal("web_search") }),
    ])
    .optional(),
  parallel_tool_calls: z.boolean().nullish(),
  max_output_tokens: z.int().min(16).nullish(),
  max_tool_calls: z.int().nullish(),
  reasoning: z
    .strictObject({
      effort: z.enum(["none", "minimal", "low", "medium", "high", "xhigh", "max"]).nullish(),
      summary: z.enum(["auto", "concise", "detailed"]).nullish(),
    })
    .nullish(),
  text: z.strictObject({ format: textFormat.optional(), verbosity: z.string().nullish() }).optional(),
  include: z.array(z.string()).nullish(),
  store: z.boolean().nullish(),
  stream: z.boolean().nullish(),
  temperature: z.number().min(0).max(2).nullish(),
  top_p: z.number().min(0).max(1).nullish(),
  truncation: z.enum(["auto", "disabled"]).nullish(),
  metadata: z.record(z.string().max(64), z.string().max(512)).nullish(),
  prompt_cache_key: z.string().max(64).nullish(),
  prompt_cache_retention: z.string().nullish(),
  safety_identifier: z.string().max(64).nullish(),
  service_tier: z.string().nullish(),
  user: z.string().max(64).optional(),
});

export type Request = z.infer<typeof requestShape>;
export type Item = z.infer<typeof item>;
export type Part = z.infer<typeof inputPart> | z.infer<typeof outputPart>;

export function itemsOf(request: Request): Item[] {
  return typeof request.input === "string" ? [{ role: "user", content: request.input }] : request.input;
}

export function partsOf(item: Item): Part[] {
  if (item.type === "reasoning" || item.type === "function_call") return [];
  const content = item.type === "function_call_output" ? item.output : item.content;
  return typeof content === "string" ? [{ type: "input_text", text: content }] : content;
}
