import type { ResolvedModel } from "../../../providers/resolved.ts";
import { isOff } from "../conversation/effort.ts";
import type { Conversation, Turn } from "../format.ts";
import { isThinking, type Thinking } from "./thinking.ts";

const BINDING_BETA = "thinking-binding-controls-2026-08-01";
const DROP_STALE_BLOCKS = { prefix_mismatch_behavior: "drop_block" };

export interface ThinkingHistory {
  turns: Turn[];
  thinking: Thinking["thinking"];
  /** The beta that `thinking` needs. */
  beta?: string;
}

/** Makes the history agree with the thinking that was chosen, and keeps a changed history from being refused. */
export function fitHistory(conversation: Conversation, { quirks }: ResolvedModel, choice: Thinking): ThinkingHistory {
  const { thinking, asAsked } = choice;
  // A message's effort would outrank the chosen one. Replacing it would edit the history whenever the choice changes.
  const turns = asAsked ? conversation.turns : conversation.turns.flatMap(withoutEffort);
  if (!quirks.boundThinking || !quirks.anthropicBetas || thinking?.block_binding) return { turns, thinking };
  if (!isOff(thinking)) {
    if (!thinking && !turns.some(holdsThinking)) return { turns, thinking };
    return { turns, thinking: { type: "adaptive", ...thinking, block_binding: DROP_STALE_BLOCKS }, beta: BINDING_BETA };
  }
  // A client that asks for `between_tools` wants the model to see its notes again, which come as thinking.
  if ((asAsked && thinking?.type === "between_tools") || !turns.some(holdsThinking)) return { turns, thinking };
  conversation.drop("thinking", "with thinking off, the model would refuse it after any change to the history");
  return { turns: turns.map(withoutThinking), thinking };
}

function withoutEffort(turn: Turn): Turn | [] {
  if (turn.role !== "system" || !turn.output_config?.effort) return turn;
  const { effort: _effort, ...rest } = turn.output_config;
  if (Object.keys(rest).length > 0) return { ...turn, output_config: rest };
  return turn.content.length > 0 ? { ...turn, output_config: undefined } : [];
}

function holdsThinking(turn: Turn): boolean {
  return turn.role === "assistant" && turn.content.some(isThinking);
}

function withoutThinking(turn: Turn): Turn {
  return turn.role === "assistant" ? { ...turn, content: turn.content.filter((block) => !isThinking(block)) } : turn;
}
