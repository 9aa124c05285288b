import type { ScriptedAnswer, ScriptedRequest } from "./script.ts";
import type { Completion, ParsedRequest } from "./wire.ts";

const CHARACTERS_PER_TOKEN = 4;
const TOKENS_PER_ATTACHMENT = 1000;
const DELTA_SIZE = 24;

function tokensIn(characters: number): number {
  return Math.ceil(characters / CHARACTERS_PER_TOKEN);
}

export function countInput({ system, messages }: ParsedRequest, toolDefinitions: unknown): number {
  let characters = system.length + (JSON.stringify(toolDefinitions)?.length ?? 0);
  let attachments = 0;
  for (const message of messages) {
    characters += message.text.length + message.thinking.length;
    for (const call of message.toolCalls) characters += call.name.length + JSON.stringify(call.input).length;
    for (const result of message.toolResults) characters += result.text.length;
    attachments += message.images + message.documents;
  }
  return tokensIn(characters) + attachments * TOKENS_PER_ATTACHMENT;
}

export function complete(answer: ScriptedAnswer, request: ScriptedRequest): Completion {
  const { thinking = "", text: whole = "" } = answer;
  const [stopSequence] = request.stopSequences
    .filter((sequence) => whole.includes(sequence))
    .sort((a, b) => whole.indexOf(a) - whole.indexOf(b));
  const text = stopSequence === undefined ? whole : whole.slice(0, whole.indexOf(stopSequence));
  const toolCalls = stopSequence === undefined ? (answer.toolCalls ?? []) : [];
  const {
    input = request.inputTokens,
    output = tokensIn(thinking.length + text.length + JSON.stringify(toolCalls).length),
    cacheRead = 0,
    cacheWrite = 0,
  } = answer.usage ?? {};
  return {
    model: request.model,
    thinking,
    text,
    toolCalls,
    stop: answer.stop,
    stopSequence,
    cost: answer.cost,
    usage: { input, output, cacheRead, cacheWrite, reasoning: Math.min(output, tokensIn(thinking.length)) },
    split: (content) => split(content, answer.deltaSize ?? Math.min(DELTA_SIZE, Math.ceil(content.length / 3))),
  };
}

/** By code point, as no vendor cuts a character in two. */
function split(text: string, size: number): string[] {
  return text.match(new RegExp(`.{1,${Math.max(1, size)}}`, "gsu")) ?? [];
}
