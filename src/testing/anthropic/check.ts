import { isJsonObject } from "../../contracts/json.ts";
import { noRepeats, oneOf, onlyFields, refuse } from "../refusal.ts";
import { checkToolSchema } from "../schema-rules.ts";
import type { Call } from "../wire.ts";
import { checkMessages } from "./check-messages.ts";
import { blocksOf, type Request } from "./shape.ts";

const REQUEST_FIELDS = [
  ...["model", "max_tokens", "messages", "system", "tools", "tool_choice", "thinking", "output_config", "stream"],
  ...["stop_sequences", "temperature", "top_p", "top_k", "metadata", "cache_control", "service_tier", "speed"],
];
const SAMPLING_FIELDS = ["temperature", "top_p", "top_k"];
const TOOL_FIELDS = ["type", "name", "description", "input_schema", "cache_control", "strict"];
const NEWER_TOOL_FIELDS = ["defer_loading", "eager_input_streaming", "input_examples", "allowed_callers"];
const MAX_CACHE_MARKERS = 4;

export function check(request: Request, call: Call): void {
  const header = call.headers["anthropic-beta"]?.toString();
  const hasBeta = (name: string): boolean => header?.includes(name) ?? false;
  if (!call.headers["anthropic-version"]) refuse("anthropic-version: header is required");
  if (header && !call.dialect.betas) refuse(`Unexpected value(s) \`${header}\` for the \`anthropic-beta\` header.`);
  onlyFields(request, hasBeta("context-management-") ? [...REQUEST_FIELDS, "context_management"] : REQUEST_FIELDS, "");
  if (request.max_tokens === undefined && !call.url.pathname.endsWith("/count_tokens")) {
    refuse("max_tokens: Field required");
  }
  if (request.stop_sequences?.some((sequence) => sequence.trim() === "")) {
    refuse("stop_sequences: each stop sequence must contain non-whitespace");
  }
  if (String(call.headers["anthropic-version"]) >= "2026-10-21") {
    for (const field of SAMPLING_FIELDS) if (field in request) refuse(`${field}: Extra inputs are not permitted`);
  }
  if (request.thinking) oneOf(request.thinking.type, call.dialect.thinkingTypes, "thinking.type");
  checkThinking(request, hasBeta);
  checkTools(request, call);
  checkMessages(request, call);

  const system = typeof request.system === "string" ? [] : (request.system ?? []);
  if (system.some(({ text }) => text.trim() === "")) refuse("system: text content blocks must be non-empty");
  const marked = [...system, ...(request.tools ?? []), ...request.messages.flatMap(({ content }) => blocksOf(content))];
  if (marked.filter((part) => part.cache_control).length > MAX_CACHE_MARKERS) {
    refuse(`A maximum of ${MAX_CACHE_MARKERS} blocks with cache_control may be provided.`);
  }
}

function checkThinking(request: Request, hasBeta: (name: string) => boolean): void {
  const { thinking, context_management: management, max_tokens: cap = Number.POSITIVE_INFINITY } = request;
  const edits = isJsonObject(management) && Array.isArray(management.edits) ? management.edits : [];
  const clearsThinking = edits.some((edit) => isJsonObject(edit) && String(edit.type).startsWith("clear_thinking"));
  const isOff = thinking?.type === "disabled" || thinking?.type === "between_tools";
  if (thinking?.block_binding && (isOff || !hasBeta("thinking-binding-controls-"))) {
    refuse(`thinking.${thinking.type}.block_binding: Extra inputs are not permitted`);
  }
  if (clearsThinking && (!thinking || isOff)) {
    refuse("The `clear_thinking` strategy requires `thinking` to be enabled or adaptive");
  }
  if (thinking?.display === "updates" && !hasBeta("thinking-display-updates-")) {
    refuse("thinking.display: Input should be 'summarized' or 'omitted'");
  }
  if (thinking?.type !== "enabled") return;
  if (thinking.budget_tokens === undefined) refuse("thinking.enabled.budget_tokens: Field required");
  if (thinking.budget_tokens >= cap && !hasBeta("interleaved-thinking-")) {
    refuse("`max_tokens` must be greater than `thinking.budget_tokens`.");
  }
  if (request.tool_choice?.type === "any" || request.tool_choice?.type === "tool") {
    refuse("Thinking may not be enabled when tool_choice forces tool use.");
  }
  if ((request.temperature ?? 1) !== 1) refuse("`temperature` may only be set to 1 when thinking is enabled.");
}

function checkTools({ tools = [], tool_choice: choice }: Request, { dialect }: Call): void {
  const names = tools.map(({ name }) => name);
  noRepeats(names, "tools: Tool names");
  if (choice && dialect.forcedTool === "never") oneOf(choice.type, ["auto", "none"], "tool_choice.type");
  if (choice?.type === "tool" && !names.includes(choice.name ?? "")) {
    refuse(`Tool '${choice.name}' not found in provided tools`);
  }
  if (tools.length > 0 && tools.every((tool) => tool.defer_loading)) {
    refuse("At least one tool must have defer_loading=false.");
  }
  for (const [index, tool] of tools.entries()) {
    const runsOnServer = (tool.type ?? "custom") !== "custom";
    if (runsOnServer) continue;
    onlyFields(tool, dialect.betas ? [...TOOL_FIELDS, ...NEWER_TOOL_FIELDS] : TOOL_FIELDS, `tools.${index}.custom`);
    checkToolSchema(tool.input_schema, [], tool.name);
  }
}
