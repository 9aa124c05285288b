import { RoundhouseError } from "../../contracts/errors.ts";
import type { ResolvedModel } from "../../providers/resolved.ts";
import type { SessionSdkOptions } from "../engine.ts";

export const PROMPT_TOKENS = { stock: 20_000, withChosenTools: 4000 };
/** The SDK compacts once the conversation reaches the window, less this and the reserve for a reply. */
const COMPACTION_MARGIN = 13_000;
const LARGEST_REPLY_RESERVE = 20_000;
const LEAST_CONVERSATION = 2000;

/** Refuses a window in which the SDK would compact before the conversation has begun. */
export function checkWindow({ reference, contextWindow, maxOutput }: ResolvedModel, options?: SessionSdkOptions): void {
  const prompt = Array.isArray(options?.tools) ? PROMPT_TOKENS.withChosenTools : PROMPT_TOKENS.stock;
  const needed = prompt + LEAST_CONVERSATION + COMPACTION_MARGIN + Math.min(maxOutput, LARGEST_REPLY_RESERVE);
  if (contextWindow >= needed) return;
  throw new RoundhouseError(
    "invalid_config",
    `The context window of ${reference} is ${contextWindow} tokens, and the Claude Agent SDK needs ${needed}`,
    {
      remedy:
        "Give the model a window of 65536 or more (llama-server -c, OLLAMA_CONTEXT_LENGTH, or its contextWindow " +
        "in config.json), or use the light engine: --engine light.",
      reason: "window_too_small",
      params: { model: reference, contextWindow, needed },
    },
  );
}
