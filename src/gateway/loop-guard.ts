import { isJsonObject } from "../contracts/json.ts";
import { checksum } from "./checksum.ts";
import { blocksOf } from "./formats/conversation/content.ts";
import type { MessagesRequest, RequestBlock, RequestMessage } from "./formats/messages.ts";
import { onceEach } from "./reuse/once-each.ts";

const WARN_EVERY = 4;
const STOP_AT = 12;
/** Calls that took this long were waiting for something, which is worth doing again, though not for ever. */
const WAITING_MS = 20_000;
const STOP_WAITING_AT = 100;
const WARNING =
  "You have made these calls before, with the same results. Do something else, or give your answer. If you are waiting for something, wait 30 seconds or more within one call.";
/** Claude Code adds these to a result now and then. */
const REMINDER_START = "<system-reminder>";

/** One reply's calls, and the messages that answer them. */
interface Step {
  calls: number;
  results: RequestMessage[];
}

/** What a conversation's history shows of a model that goes round in circles. */
export interface LoopCheck {
  /** With a warning after each step that earned one. */
  request: MessagesRequest;
  /** What is to be done about the newest step, and its calls. */
  newest?: { verdict: "warn" | "stop"; calls: string };
}

const sumOfCalls = onceEach(({ content }: RequestMessage) =>
  checksum(callsIn(content).map(({ name, input }) => [name, withoutCaption(input)])),
);

const sumOfResults = onceEach(({ content }: RequestMessage) =>
  checksum(
    blocksOf(content)
      .filter(({ type }) => type === "tool_result")
      .flatMap((result) => blocksOf(result.content).map((part) => withoutReminder(part.text) ?? part))
      .filter((part) => part !== ""),
  ),
);

/**
 * Counts the steps in a row that only repeat earlier ones of their turn, calls and results alike, however long the
 * circle is. A warning depends only on the history before it, so it stays in its place and the cached prefix holds.
 */
export function checkForLoop(request: MessagesRequest, lastStepMs: number): LoopCheck {
  const { messages } = request;
  const warned = new Set<RequestMessage | undefined>();
  let earlier = new Map<number, Step[]>();
  let step: Step | undefined;
  let repeats = 0;
  for (const [index, message] of messages.entries()) {
    if (message.role === "assistant") {
      if (callsIn(message.content).length > 0) step = { calls: sumOfCalls(message), results: [] };
      continue;
    }
    if (message.role === "user" && hasUserText(message)) {
      [earlier, step, repeats] = [new Map(), undefined, 0];
      continue;
    }
    if (message.role === "user") step?.results.push(message);
    if (!step || (messages[index + 1]?.role ?? "assistant") !== "assistant") continue;
    const sameCalls = earlier.get(step.calls) ?? [];
    // Results are read only where the calls repeat.
    const outcome = sameCalls.length > 0 ? outcomeOf(step) : undefined;
    const isRepeat = sameCalls.some((other) => outcomeOf(other) === outcome);
    repeats = isRepeat ? repeats + 1 : 0;
    if (!isRepeat) earlier.set(step.calls, [...sameCalls.slice(-STOP_AT), step]);
    if (isRepeat && repeats % WARN_EVERY === 0) warned.add(step.results.at(-1));
    step = undefined;
  }
  if (warned.size === 0) return { request };
  const stops = repeats >= (lastStepMs < WAITING_MS ? STOP_AT : STOP_WAITING_AT);
  const warns = repeats > 0 && repeats % WARN_EVERY === 0;
  const last = messages.findLast(({ role }) => role === "assistant");
  const calls = callsIn(last?.content ?? []).map(({ name, input }) => `${name} ${JSON.stringify(input)}`);
  return {
    request: { ...request, messages: messages.map((message) => (warned.has(message) ? warn(message) : message)) },
    newest: stops || warns ? { verdict: stops ? "stop" : "warn", calls: calls.join("\n") } : undefined,
  };
}

function callsIn(content: RequestMessage["content"]): RequestBlock[] {
  return typeof content === "string" ? [] : content.filter(({ type }) => type === "tool_use");
}

/** A model that is stuck words the description of a command or a task anew. For another tool it may be the content. */
function withoutCaption(input: unknown): unknown {
  const isCaptioned = isJsonObject(input) && ("command" in input || "prompt" in input);
  return isCaptioned ? { ...input, description: undefined } : input;
}

function outcomeOf({ results }: Step): string {
  return results.map(sumOfResults).join();
}

function hasUserText({ content }: RequestMessage): boolean {
  return blocksOf(content).some(({ type, text }) => type === "text" && withoutReminder(text) !== "");
}

function withoutReminder(text: unknown): string | undefined {
  if (typeof text !== "string") return undefined;
  const start = text.trimEnd().endsWith("</system-reminder>") ? text.indexOf(REMINDER_START) : -1;
  return (start < 0 ? text : text.slice(0, start)).trimEnd();
}

function warn(message: RequestMessage): RequestMessage {
  return { ...message, content: [...blocksOf(message.content), { type: "text", text: WARNING }] };
}
