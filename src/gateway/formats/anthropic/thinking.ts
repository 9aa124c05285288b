import type { ResolvedModel } from "../../../providers/resolved.ts";
import { isOff, nearestEffort, THINKING_BUDGETS } from "../conversation/effort.ts";
import type { ExchangeOptions } from "../exchange.ts";
import type { AssistantBlock, AssistantTurn, Conversation, Turn } from "../format.ts";
import type { MessagesRequest } from "../messages.ts";

const MIN_BUDGET = 1024;

export interface Thinking {
  thinking?: MessagesRequest["thinking"];
  /** For `output_config`. */
  effort?: string | null;
  /** These are the client's own settings. */
  asAsked?: boolean;
}

/** Whether the client wrote the request for this very model of Anthropic's, and so knew what it takes. */
export function isWrittenFor(request: MessagesRequest, model: ResolvedModel): boolean {
  const name = request.model.replace(/\[1m\]$/i, "");
  // A deployment's name tells the client nothing.
  const names = model.id === model.baseId ? [model.id, model.reference] : [model.baseId];
  return model.quirks.anthropicBetas && model.claude && names.includes(name);
}

export function encodeThinking(conversation: Conversation, model: ResolvedModel, options: ExchangeOptions): Thinking {
  const choice = chooseThinking(conversation, model, options);
  const { thinking } = choice;
  if (isOff(thinking)) return choice;
  const canStop = model.quirks.thinkingOff !== "never";
  if (canStop && model.reasoning && lacksThinking(conversation.turns, thinking?.type, model)) {
    conversation.drop("thinking setting", "the provider cannot go on thinking in a turn that it did not start");
    return turnOff(model);
  }
  if (thinking?.budget_tokens === undefined || thinking.budget_tokens < conversation.maxTokens) return choice;
  // The budget must leave room for the answer.
  const budget_tokens = Math.floor(conversation.maxTokens / 2);
  return budget_tokens < MIN_BUDGET ? turnOff(model) : { ...choice, thinking: { ...thinking, budget_tokens } };
}

function chooseThinking({ request, effort }: Conversation, model: ResolvedModel, options: ExchangeOptions): Thinking {
  const asked = request.thinking;
  const chosen = options.effort ?? model.effort;
  const trusted = isWrittenFor(request, model) && takes(model, asked);
  const turnsOff = effort === "none" && asked !== undefined && !isOff(asked);
  if (trusted && !turnsOff && (chosen === undefined || effort === undefined || isOff(asked))) {
    return { thinking: asked, effort: request.output_config?.effort, asAsked: true };
  }
  if (effort === undefined) return {};
  if (effort === "none") return turnOff(model);
  if (model.quirks.adaptiveThinking || (trusted && asked?.type === "adaptive")) {
    const thinking = trusted && asked?.type === "adaptive" ? asked : { type: "adaptive" };
    return { thinking, effort: nearestEffort(effort, model.quirks.effortLevels) };
  }
  const budget_tokens = (chosen ? undefined : asked?.budget_tokens) ?? THINKING_BUDGETS[effort];
  return { thinking: { type: "enabled", budget_tokens } };
}

/** A client that is older than the model may name it and still ask for a type of thinking that it has lost. */
function takes({ quirks }: ResolvedModel, thinking: Thinking["thinking"]): boolean {
  if (isOff(thinking)) return thinking?.type === quirks.thinkingOff;
  return thinking?.type !== "enabled" || quirks.thinkingBudget;
}

function turnOff({ quirks: { thinkingOff } }: ResolvedModel): Thinking {
  return thinkingOff === "never" ? {} : { thinking: { type: thinkingOff } };
}

/** A tool loop that another model began, or that was resumed after a crash, has calls with no thinking before them. */
function lacksThinking(turns: readonly Turn[], mode: string | undefined, { claude, quirks }: ResolvedModel): boolean {
  const start = turns.findLastIndex((turn) => turn.role === "user" && turn.results.length === 0);
  const steps = turns.slice(start + 1).filter((turn) => turn.role === "assistant");
  if (!claude && quirks.reasoningReplay !== "none") return !steps.every(startsWithThinking);
  return mode === "enabled" && steps[0] !== undefined && !startsWithThinking(steps[0]);
}

function startsWithThinking({ content }: AssistantTurn): boolean {
  return isThinking(content[0]);
}

export function isThinking(block: AssistantBlock | undefined): boolean {
  return block?.type === "thinking" || block?.type === "redacted_thinking";
}
