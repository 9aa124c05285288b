import { isJsonObject, type JsonObject, tryParseJson } from "../../../contracts/json.ts";
import type { Quirks } from "../../../contracts/quirks.ts";
import type { AssistantTurn, Drop } from "../format.ts";

/** Providers that demand reasoning in every turn take this where there is none; some refuse an empty string. */
const NO_REASONING = " ";
/** Google's documented stand-in, for calls that Gemini did not make. */
const UNSIGNED_CALL = { google: { thought_signature: "skip_thought_signature_validator" } };

/** What a thinking block's signature holds, as JSON. */
export interface Carried {
  /** OpenRouter's `reasoning_details`. */
  details?: JsonObject[];
  /** The `extra_content` of the next call. */
  callExtra?: unknown;
}

interface ReplayedReasoning {
  /** For the assistant message. */
  fields?: JsonObject;
  /** Goes before its text. */
  prefix?: string;
  /** A content part that goes before its text. */
  part?: JsonObject;
  /** By the position of the call. */
  callExtras?: unknown[];
}

/** Puts a turn's thinking where the provider takes it back. */
export function replayReasoning(turn: AssistantTurn, replay: Quirks["reasoningReplay"], drop: Drop): ReplayedReasoning {
  let text = "";
  let calls = 0;
  const details: JsonObject[] = [];
  const callExtras: unknown[] = [];
  for (const block of turn.content) {
    if (block.type === "tool_use") calls++;
    if (block.type !== "thinking") continue;
    text += block.thinking;
    const carried = readCarried(block.signature);
    if (Array.isArray(carried.details)) details.push(...carried.details.filter(isReplayable));
    if (carried.callExtra) callExtras[calls] = carried.callExtra;
  }
  switch (replay) {
    case "none":
      if (text !== "") drop("thinking", "the provider does not take reasoning back");
      return { callExtras };
    case "reasoning_content":
      return { fields: { reasoning_content: text || NO_REASONING } };
    case "reasoning":
      return { fields: { reasoning: text || undefined } };
    case "reasoning_details":
      return { fields: details.length > 0 ? { reasoning_details: details } : undefined };
    case "extra_content":
      callExtras[0] ??= UNSIGNED_CALL;
      return { callExtras };
    case "content_parts":
      return text === "" ? {} : { part: { type: "thinking", thinking: [{ type: "text", text }] } };
    case "think_tags":
      return { prefix: text && `<think>${text}</think>\n\n` };
  }
}

function readCarried(signature: string): Carried {
  if (signature === "") return {};
  // A damaged transcript costs the reasoning, not the session.
  return tryParseJson(signature) ?? {};
}

/** Claude refuses thinking that was cut before its signature. */
function isReplayable(detail: unknown): boolean {
  if (!isJsonObject(detail)) return false;
  return detail.type !== "reasoning.text" || detail.format !== "anthropic-claude-v1" || Boolean(detail.signature);
}

/** Joins a streamed piece to the detail that it continues. */
export function addDetail(details: JsonObject[], piece: JsonObject): void {
  const last = details.at(-1);
  const field = piece.type === "reasoning.summary" ? "summary" : "text";
  const continues = last && last.type === piece.type && last.index === piece.index && !last.signature;
  if (!continues || piece.type === "reasoning.encrypted") {
    details.push({ ...piece });
    return;
  }
  for (const [name, value] of Object.entries(piece)) {
    if (value) last[name] = name === field ? `${last[name] ?? ""}${value}` : value;
  }
}
