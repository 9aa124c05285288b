import { DISPATCHER_TOOL, LOADER_TOOL, namesToLoad } from "../../contracts/deferred-tools.ts";
import type { ResolvedModel } from "../../providers/resolved.ts";
import { blocksOf } from "../formats/conversation/content.ts";
import type { MessagesRequest, RequestBlock, RequestMessage, RequestTool } from "../formats/messages.ts";
import { chooseDeferred, directoryOf, findDeferred } from "./directory.ts";

/** A request as its model sees it, and the tools that it names without their schemas. */
export interface Deferral {
  request: MessagesRequest;
  deferred: readonly RequestTool[];
}

/** An error that the tool's definition may help with, unlike a refusal. */
const BAD_INPUT = /valid|argument|parameter|required|expected|missing/i;
/** How the SDK's reminders of plan mode begin. They say to call a tool by a name that a grammar would forbid. */
const PLAN_REMINDER = /^<system-reminder>\s*Plan mode (is|still) active/;
const WAY_OUT = `To call ExitPlanMode, call ${DISPATCHER_TOOL} with {"name": "ExitPlanMode", "input": {}}.`;
/** The agent knows no dispatcher, and says so of a call that could not be unwrapped. */
const DISPATCHER_USAGE = `${DISPATCHER_TOOL} does exist, but needs {"name": "the tool's name", "input": {its arguments}}.`;

/**
 * Leaves rare and large tools out of the request of one of our own agents. Loading one adds its definition to the
 * history and never changes the list of tools, so the provider's cache holds.
 */
export function deferTools(request: MessagesRequest, model: Pick<ResolvedModel, "deferTools">): Deferral {
  const { tools = [], tool_choice } = request;
  const loader = tools.find(({ name }) => name === LOADER_TOOL);
  if (!loader) return { request, deferred: [] };
  const deferred = model.deferTools && tool_choice?.type !== "tool" ? chooseDeferred(tools) : [];
  const hidden = new Set([loader, ...deferred]);
  const shown = tools.filter((tool) => !hidden.has(tool));
  if (deferred.length === 0) return { request: { ...request, tools: shown }, deferred };
  const messages = rewriteHistory(request.messages, deferred, shown);
  return { request: { ...request, tools: [...shown, ...directoryOf(loader, deferred)], messages }, deferred };
}

/** What becomes of a block depends only on those before it. Messages that do not change stay the same objects. */
function rewriteHistory(messages: RequestMessage[], deferred: RequestTool[], shown: RequestTool[]): RequestMessage[] {
  const byName = new Map<unknown, RequestTool>(deferred.map((tool) => [tool.name, tool]));
  const calls = new Map<unknown, RequestBlock>();
  const defined = new Set<RequestTool>();
  const hidesExit = byName.has("ExitPlanMode");

  function define(name: string): RequestBlock {
    const tool = findDeferred(deferred, name);
    if (!tool) {
      const isShown = shown.some((other) => other.name === name);
      return { type: "text", text: isShown ? `Call ${name} directly.` : `There is no tool named ${name}.` };
    }
    defined.add(tool);
    const { description = "", input_schema } = tool;
    const usage = `Call it with ${DISPATCHER_TOOL}, name "${tool.name}" and this input: ${JSON.stringify(input_schema)}`;
    return { type: "text", text: `# ${tool.name}\n${description}\n\n${usage}` };
  }

  function additionsTo(result: RequestBlock, call: RequestBlock): RequestBlock[] {
    if (call.name === DISPATCHER_TOOL) return [{ type: "text", text: DISPATCHER_USAGE }];
    const tool = byName.get(call.name);
    if (!tool) return result.is_error ? [] : namesToLoad(call.input).map(define);
    if (!result.is_error) return tool.name === "EnterPlanMode" && hidesExit ? [{ type: "text", text: WAY_OUT }] : [];
    const isBadInput = blocksOf(result.content).some(({ text }) => BAD_INPUT.test(`${text}`));
    return isBadInput && !defined.has(tool) ? [define(tool.name)] : [];
  }

  function rewrite(block: RequestBlock): RequestBlock {
    if (block.type === "text" && hidesExit && PLAN_REMINDER.test(`${block.text}`)) {
      return { ...block, text: `${block.text}\n${WAY_OUT}` };
    }
    if (block.type === "tool_use") {
      const isDeferred = byName.has(block.name);
      if (isDeferred || block.name === LOADER_TOOL || block.name === DISPATCHER_TOOL) calls.set(block.id, block);
      return isDeferred ? { ...block, name: DISPATCHER_TOOL, input: { name: block.name, input: block.input } } : block;
    }
    const call = block.type === "tool_result" ? calls.get(block.tool_use_id) : undefined;
    const additions = call ? additionsTo(block, call) : [];
    return additions.length > 0 ? { ...block, content: [...blocksOf(block.content), ...additions] } : block;
  }

  return messages.map((message) => {
    const before = message.content;
    if (typeof before === "string") return message;
    const content = before.map(rewrite);
    return content.every((block, index) => block === before[index]) ? message : { ...message, content };
  });
}
