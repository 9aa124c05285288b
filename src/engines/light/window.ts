import { RoundhouseError } from "../../contracts/errors.ts";
import { deferTools } from "../../gateway/deferral/defer-tools.ts";
import type { MessagesRequest } from "../../gateway/formats/messages.ts";
import { estimateInputTokens, roughInputTokens } from "../../gateway/formats/token-estimate.ts";
import type { ResolvedModel } from "../../providers/resolved.ts";
import { WIDEN_THE_WINDOW } from "./requirements.ts";
import type { Entry } from "./transcript.ts";

/** What every request starts with. */
export type Preamble = Pick<MessagesRequest, "system" | "tools">;

const LEAST_ROOM = 1000;
const MOST_OUTPUT_BYTES = 50_000;

export function tokensIn(messages: Entry[], preamble: Preamble = {}): number {
  return estimateInputTokens({ model: "", ...preamble, messages });
}

/** How a model's context window is shared out. A limit of `room` bytes is a quarter to a third of the room. */
export class Window {
  readonly #model: ResolvedModel;
  /** The tokens left for the conversation, after the prompt, the tools and a reply. */
  readonly room: number;
  readonly replyTokens: number;
  readonly #fixed: number;

  constructor(model: ResolvedModel, preamble: Preamble) {
    this.#model = model;
    this.replyTokens = Math.min(model.maxOutput, Math.floor(model.contextWindow / 4));
    this.#fixed = estimateInputTokens(deferTools({ model: "", ...preamble, messages: [] }, model).request);
    this.room = model.contextWindow - this.replyTokens - this.#fixed;
    if (this.room >= LEAST_ROOM) return;
    const problem = `The prompt and tools take ${this.#fixed} tokens, too much of the ${model.contextWindow} that ${model.reference} has`;
    throw new RoundhouseError("invalid_config", problem, {
      remedy: `${WIDEN_THE_WINDOW} Or offer it fewer tools.`,
      reason: "light_window_too_small",
    });
  }

  /** The provider's own count where there is one. Some count too little, such as only what they had not cached. */
  used(entries: Entry[]): number {
    const counted = entries.findLastIndex(({ tokens }) => tokens);
    const sinceCount = (entries[counted]?.tokens ?? this.#fixed) + tokensIn(entries.slice(counted + 1));
    return Math.max(sinceCount, this.#fixed + roughInputTokens({ model: "", messages: entries }));
  }

  isFull(used: number): boolean {
    return used > this.#fixed + this.room;
  }

  maxTokens(used: number): number {
    return Math.min(this.#model.maxOutput, Math.max(this.#model.contextWindow - used, this.replyTokens));
  }

  /** For each of a reply's calls. */
  outputBytes(calls: number): number {
    return Math.min(MOST_OUTPUT_BYTES, Math.floor(this.room / Math.max(calls / 2, 1)));
  }
}
