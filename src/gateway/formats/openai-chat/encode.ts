import type { JsonObject } from "../../../contracts/json.ts";
import type { ResolvedModel } from "../../../providers/resolved.ts";
import { nearestEffort } from "../conversation/effort.ts";
import { isStrictSchema } from "../conversation/schema.ts";
import type { Conversation, EncodedRequest, FunctionTool } from "../format.ts";
import type { ToolChoice } from "../messages.ts";
import { encodeMessages } from "./messages.ts";

/** Built from known fields alone, since many providers refuse any other. */
export function encode(conversation: Conversation, model: ResolvedModel): EncodedRequest {
  const { tools, toolChoice, sampling, outputSchema } = conversation;
  const { quirks } = model;
  if (sampling.top_k !== undefined) conversation.drop("top_k", "Chat Completions has no such setting");
  const body = {
    model: model.id,
    messages: encodeMessages(conversation, quirks),
    tools: tools.length > 0 ? tools.map(encodeTool) : undefined,
    tool_choice: toolChoice && encodeToolChoice(toolChoice),
    parallel_tool_calls: toolChoice?.disable_parallel_tool_use ? false : undefined,
    [quirks.maxTokensField]: conversation.maxTokens,
    stop: conversation.stopSequences,
    temperature: sampling.temperature,
    top_p: sampling.top_p,
    response_format: outputSchema && {
      type: "json_schema",
      json_schema: { name: "output", schema: outputSchema, strict: isStrictSchema(outputSchema) },
    },
    ...encodeEffort(conversation, model),
    prompt_cache_key: conversation.cacheKey,
    stream: true,
    tool_stream: quirks.toolStreamOption && tools.length > 0 ? true : undefined,
    stream_options: quirks.streamUsageOption ? { include_usage: true } : undefined,
  };
  return { path: "/chat/completions", body };
}

function encodeTool({ name, description, input_schema, strict, cache_control }: FunctionTool): JsonObject {
  return {
    type: "function",
    function: {
      name,
      description: description ?? undefined,
      parameters: input_schema,
      strict: (strict && isStrictSchema(input_schema)) || undefined,
    },
    cache_control: cache_control ?? undefined,
  };
}

function encodeToolChoice(choice: ToolChoice): unknown {
  if (choice.type === "tool") return { type: "function", function: { name: choice.name } };
  return choice.type === "any" ? "required" : choice.type;
}

function encodeEffort({ effort, tools, drop }: Conversation, { quirks, claude }: ResolvedModel): JsonObject {
  // Claude does not think unless it is asked to.
  if (effort === undefined || (effort === "none" && claude)) return {};
  const level = nearestEffort(effort, quirks.effortLevels);
  const thinks = effort !== "none";
  switch (quirks.reasoningControl) {
    case "none":
      if (thinks) drop("effort", "the provider has no setting for it");
      return {};
    case "reasoning_effort":
      if (tools.length === 0 || quirks.effortWithTools) return { reasoning_effort: level };
      if (thinks) drop("effort", "this model takes it with tools only in the openai-responses format");
      return { reasoning_effort: quirks.effortLevels.includes("none") ? "none" : undefined };
    case "reasoning_object":
      return { reasoning: level ? { effort: level } : { enabled: thinks } };
    case "thinking_object":
      return thinks ? { thinking: { type: "enabled" }, reasoning_effort: level } : { thinking: { type: "disabled" } };
    case "enable_thinking":
      return { enable_thinking: thinks };
  }
}
