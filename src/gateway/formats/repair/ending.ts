import type { Mistake } from "../exchange.ts";
import type { MessagesRequest, StopReason } from "../messages.ts";
import type { MessageWriter } from "../reply/message-writer.ts";
import { type CallQueue, MAX_CALLS } from "./call-queue.ts";
import type { CallWriter } from "./call-writer.ts";
import { fromFirstMarkup } from "./markup-scanner.ts";
import { inputOf, type OfferedTools } from "./offered-tools.ts";
import type { WrittenCall } from "./read-markup.ts";
import { holdsSummary } from "./summary.ts";
import { isQuoted, judgeMarkup } from "./text-calls.ts";
import type { TextFilter } from "./text-filter.ts";
import { announcesCall, holdsUnmadeCall } from "./unmade-calls.ts";

/** The end of a turn in a chat template, which some servers leave in the text. */
const END_TOKEN = /^(?:<[|｜][\w▁]{1,30}[|｜]>|<\/s>|<end_of_turn>)$/;

/** A reply that the model has finished, with all that is still held of it. */
export interface FinishedReply {
  request: MessagesRequest;
  reason: StopReason;
  /** It used up the output cap, whatever its reason says. */
  atCap: boolean;
  isSummary: boolean;
  takesTextCalls: boolean;
  /** It holds a block that is neither text, reasoning nor a call. */
  hasOtherContent: boolean;
  tools: OfferedTools;
  text: TextFilter;
  calls: CallQueue;
  callWriter: CallWriter;
  writer: MessageWriter;
}

/** A mistake, before it is set in the reply that made it. */
export type Fault = Omit<Mistake, "said">;

/** `cut`: a call was left out, because the reply stopped short. */
export type Ending = Fault | "cut" | undefined;

interface Markup {
  source: string;
  /** None where it cannot be read. */
  calls: WrittenCall[];
}

/** Whether the model itself chose to stop. */
export function isNormal(reason: StopReason): boolean {
  return reason === "end_turn" || reason === "tool_use";
}

/** Writes what is still held of a reply and can be repaired, and says what is wrong with the rest. */
export function settle(reply: FinishedReply): Ending {
  if (reply.isSummary) return settleSummary(reply);
  const markup = takeMarkup(reply);
  const ending = markup ? settleMarkup(reply, markup) : settleCalls(reply);
  return ending ?? (isNormal(reply.reason) ? checkAnswer(reply) : undefined);
}

/** Lets out the calls that can be read. */
function settleCalls({ calls, reason, atCap }: FinishedReply): Ending {
  const stoppedShort = !isNormal(reason) || atCap;
  const [call] = calls.settle(stoppedShort);
  if (!call) return undefined;
  if (stoppedShort) return "cut";
  return { kind: call.name ? "broken_json" : "nameless_call", sent: `${call.name} ${call.arguments}`.trim() };
}

/** The markup of calls that the reply ends with. Anything else that was held goes out as text. */
function takeMarkup(reply: FinishedReply): Markup | undefined {
  const { request, reason, text, writer } = reply;
  const held = text.takeMarkup();
  const inThought = reply.takesTextCalls && text.said.trim() === "" && isNormal(reason);
  const source = inThought ? fromFirstMarkup(text.thought) : held;
  const mayCall =
    source !== "" &&
    reply.calls.started === 0 &&
    (isNormal(reason) || reason === "max_tokens") &&
    !request.stop_sequences?.some((stop) => source.includes(stop));
  const verdict = mayCall ? judgeMarkup(source) : { kind: "prose" as const };
  const isTooMany = verdict.kind === "sound" && verdict.calls.length > MAX_CALLS;
  const calls = verdict.kind === "sound" && !isTooMany ? verdict.calls : [];
  const parts = verdict.kind === "unreadable" || isTooMany ? [source] : calls.map((call) => call.source);
  if (verdict.kind === "prose" || (!reply.isSummary && isQuoted(parts, request.messages))) {
    writer.text(held);
    return undefined;
  }
  if (verdict.kind === "sound" && !inThought && !isTooMany) {
    writer.thinking(verdict.thinking);
    writer.text(verdict.text);
    if (calls.length === 0) {
      text.said = text.said.slice(0, -held.length) + verdict.text;
      reply.callWriter.repaired("template_tags", source);
    }
  }
  return parts.length > 0 ? { source, calls } : undefined;
}

/** All of the calls are made, or none. */
function settleMarkup({ reason, atCap, tools, callWriter }: FinishedReply, { source, calls }: Markup): Ending {
  if (!isNormal(reason) || (atCap && calls.length === 0)) return "cut";
  const offered = calls.flatMap((call) => {
    const tool = tools.find(call.name);
    return tool ? [{ name: tool.name, input: inputOf(call, tool) }] : [];
  });
  if (offered.length === 0 || offered.length < calls.length) return { kind: "unreadable_call", sent: source };
  callWriter.repaired("text_call", source);
  for (const { name, input } of offered) callWriter.release({ id: undefined, name }, input, undefined, true);
  return undefined;
}

/** A call is no summary. After a whole summary it does no harm, and is only left out. */
function settleSummary(reply: FinishedReply): Ending {
  const { text, writer } = reply;
  if (text.said.includes("</summary>") && holdsSummary(text.said)) {
    writer.text(text.takeMarkup());
    return undefined;
  }
  const markup = takeMarkup(reply);
  if (markup || reply.calls.started > 0) return { kind: "bad_summary", sent: text.said };
  if (text.said.trim() === "") return isNormal(reply.reason) ? { kind: "blank_reply", sent: text.thought } : undefined;
  return holdsSummary(text.said) ? undefined : { kind: "bad_summary", sent: text.said };
}

/** A reply that ends as usual must hold a call or an answer. */
function checkAnswer({ request, reason, tools, text, writer, takesTextCalls, hasOtherContent }: FinishedReply): Ending {
  if (writer.calls > 0 || hasOtherContent) return undefined;
  const { stop_sequences, messages, output_config } = request;
  const said = text.said.trim();
  if (reason === "tool_use" && tools.any) return { kind: "dropped_call", sent: said };
  if (takesTextCalls && !output_config?.format && !stop_sequences?.length) {
    if (holdsUnmadeCall(said, tools, request)) return { kind: "unreadable_call", sent: said };
    if (announcesCall(said)) return { kind: "dropped_call", sent: said };
  }
  // A stop sequence, or the client's own start of the answer, can leave nothing to say.
  const mayBeEmpty = stop_sequences?.length || messages.at(-1)?.role === "assistant";
  return (said === "" || END_TOKEN.test(said)) && !mayBeEmpty ? { kind: "blank_reply", sent: text.thought } : undefined;
}
