import { isJsonObject } from "../../contracts/json.ts";
import type { Dialect } from "../dialects.ts";
import { parseObject } from "../history.ts";
import { checkFunctions, checkImageUrl, checkOutputSchema } from "../openai-rules.ts";
import { noRepeats, oneOf, onlyFields, refuse } from "../refusal.ts";
import type { Call } from "../wire.ts";
import { type Message, partsOf, type Request } from "./shape.ts";

type AssistantMessage = Extract<Message, { role: "assistant" }>;

const REQUEST_FIELDS = [
  ...[
    "model",
    "messages",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "response_format",
    "stream",
    "stream_options",
  ],
  ...["max_tokens", "max_completion_tokens", "stop", "temperature", "top_p", "frequency_penalty", "presence_penalty"],
  ...["n", "seed", "logit_bias", "logprobs", "top_logprobs", "reasoning_effort", "verbosity", "service_tier"],
  ...["store", "metadata", "user", "safety_identifier", "prompt_cache_key", "prompt_cache_retention"],
];
const ROLE_FIELDS: Partial<Record<Message["role"], string[]>> = {
  assistant: ["tool_calls", "refusal"],
  tool: ["tool_call_id"],
};
const CALL_IDS: Record<Dialect["callIds"], [RegExp, string]> = {
  plain: [/^.{1,40}$/, "at most 40 characters long"],
  "nine-characters": [/^[a-zA-Z0-9]{9}$/, "a-z, A-Z, 0-9, with a length of 9"],
  "function-indexed": [/./, "given"],
};

export function check(request: Request, call: Call): void {
  checkParameters(request, call.dialect);
  checkTools(request, call.dialect);
  checkOrder(request.messages, call.dialect);
  for (const [index, message] of request.messages.entries()) {
    checkContent(message, `messages.${index}`, call.dialect);
    if (message.role === "assistant") checkAssistant(message, `messages.${index}`, request, call);
  }
}

function thinks({ thinking }: Request): boolean {
  return !(isJsonObject(thinking) && thinking.type === "disabled");
}

function checkParameters(request: Request, dialect: Dialect): void {
  const refused = dialect.refusedFields.find((field) => field in request);
  if (refused) refuse(`Unsupported parameter: '${refused}' is not supported with this model.`);
  onlyFields(request, [...REQUEST_FIELDS, ...dialect.extraFields], "");
  if (request.max_tokens && request.max_completion_tokens) {
    refuse("Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported.");
  }
  if (request.stream_options && !request.stream) refuse("'stream_options' is only allowed when 'stream' is enabled.");
  const { thinking, reasoning_effort: effort } = request;
  if (isJsonObject(thinking)) oneOf(thinking.type, dialect.thinkingTypes, "thinking.type");
  if (effort) oneOf(effort, dialect.effortLevels, "reasoning_effort");
  if (effort && !thinks(request)) refuse("thinking cannot be disabled when reasoning_effort is set.");
  if (request.response_format?.type === "json_schema") checkOutputSchema(request.response_format.json_schema);
}

function checkTools(request: Request, dialect: Dialect): void {
  const { tools = [], tool_choice: choice } = request;
  for (const field of ["tool_choice", "parallel_tool_calls"]) {
    if (field in request && tools.length === 0) refuse(`'${field}' is only allowed when 'tools' are specified.`);
  }
  if (request.response_format?.type === "json_schema" && tools.length > 0 && !dialect.schemaWithTools) {
    refuse("'tools' is incompatible with 'response_format'.");
  }
  for (const [index, tool] of tools.entries()) {
    onlyFields(tool, ["type", "function", ...dialect.extraFields], `tools.${index}`);
  }
  const forced = typeof choice === "object" ? choice.function.name : undefined;
  checkFunctions(
    tools.map((tool) => tool.function),
    forced,
    dialect,
  );
  if (forced === undefined && choice !== "required") return;
  if (dialect.forcedTool === "never") refuse("This model does not support this tool_choice");
  if (dialect.forcedTool === "without-thinking" && thinks(request)) {
    refuse("Thinking mode does not support this tool_choice");
  }
}

function checkOrder(messages: Message[], dialect: Dialect): void {
  let unanswered = new Set<string>();
  const expectAllAnswered = (): void => {
    if (unanswered.size === 0) return;
    refuse(
      `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. These have no response: ${[...unanswered].join(", ")}`,
    );
  };
  for (const [index, message] of messages.entries()) {
    if (message.role === "tool") {
      if (unanswered.delete(message.tool_call_id)) continue;
      refuse(
        `messages.${index}: messages with role 'tool' must be a response to a preceding message with 'tool_calls'.`,
      );
    }
    expectAllAnswered();
    if (message.role === "assistant") unanswered = new Set(message.tool_calls?.map(({ id }) => id));
    else if (message.role !== "user" && index > 0 && !dialect.laterSystemMessages) {
      refuse(`messages.${index}: system message must be at the beginning.`);
    } else if (!dialect.userAfterTool && messages[index - 1]?.role === "tool") {
      refuse(`Unexpected role '${message.role}' after role 'tool'`);
    }
  }
  expectAllAnswered();
}

function checkContent(message: Message, path: string, dialect: Dialect): void {
  const { role } = message;
  onlyFields(message, ["role", "content", "name", ...(ROLE_FIELDS[role] ?? []), ...dialect.extraFields], path);
  if ("cache_control" in message) refuse(`${path}: cache_control belongs on a content part.`);
  const parts = partsOf(message);
  for (const [index, part] of parts.entries()) {
    const partPath = `${path}.content.${index}`;
    onlyFields(part, ["type", part.type, ...dialect.extraFields], partPath);
    if (part.type === "thinking" && role === "assistant" && dialect.reasoningField === "content_parts") continue;
    if (part.type === "thinking") refuse(`${partPath}: 'thinking' is not a type of content part.`);
    if (part.type !== "text" && role !== "user") refuse(`${partPath}: '${part.type}' is only allowed for role 'user'.`);
    if (part.type === "image_url") checkImageUrl(part.image_url.url, partPath);
  }
  if (role === "tool" || message.tool_calls) return;
  const blank = parts.every((part) => part.type === "text" && part.text === "");
  if (parts.length === 0 || (blank && !dialect.emptyMessages)) {
    refuse(`${path}: the message with role '${role}' must not be empty.`);
  }
}

function checkAssistant(message: AssistantMessage, path: string, request: Request, { dialect, signer }: Call): void {
  const { tool_calls: calls = [], reasoning_details: details = [] } = message;
  const [idPattern, idRule] = CALL_IDS[dialect.callIds];
  noRepeats(
    calls.map(({ id }) => id),
    "Tool call ids",
  );
  for (const [index, call] of calls.entries()) {
    const callPath = `${path}.tool_calls.${index}`;
    onlyFields(call, ["id", "type", "function", ...dialect.extraFields], callPath);
    if (!idPattern.test(call.id)) refuse(`${callPath}: Tool call id was ${call.id} but must be ${idRule}.`);
    if (!parseObject(call.function.arguments)) refuse(`${callPath}: arguments must be a JSON object.`);
  }
  const usesTools = calls.length > 0 || request.tools !== undefined;
  if (dialect.reasoningRequired && thinks(request) && usesTools && message.reasoning_content == null) {
    refuse(`${path}: The reasoning_content in the thinking mode must be passed back to the API.`);
  }
  const reasoning = details.map((detail) => detail.text ?? "").join("");
  if (details.some(({ signature }) => signature && signature !== signer.sign("openai-chat", reasoning))) {
    refuse(`${path}: Invalid \`signature\` in \`thinking\` block`);
  }
}
