import { DISPATCHER_TOOL, LOADER_TOOL } from "../../contracts/deferred-tools.ts";
import { isJsonObject } from "../../contracts/json.ts";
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

  function rewrite(block: RequestBlock): RequestBlock {
    if (block.type === "tool_use") {
      const isDeferred = byName.has(block.name);
      if (isDeferred || block.name === LOADER_TOOL) calls.set(block.id, block);
      return isDeferred ? { ...block, name: DISPATCHER_TOOL, input: { name: block.name, input: block.input } } : block;
    }
    const call = block.type === "tool_result" ? calls.get(block.tool_use_id) : undefined;
    if (!call) return block;
    const content = blocksOf(block.content);
    const tool = byName.get(call.name);
    if (!tool) {
      const names = isJsonObject(call.input) && Array.isArray(call.input.names) ? call.input.names.map(String) : [];
      return block.is_error ? block : { ...block, content: [...content, ...[...new Set(names)].map(define)] };
    }
    const needsSchema = block.is_error && !defined.has(tool) && content.some(({ text }) => BAD_INPUT.test(`${text}`));
    return needsSchema ? { ...block, content: [...content, define(tool.name)] } : block;
  }

  return messages.map((message) => {
    const before = message.content;
    if (typeof before === "string") return message;
    const content = before.map(rewrite);
    return content.every((block, index) => block === before[index]) ? message : { ...message, content };
  });
}
