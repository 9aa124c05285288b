import { RoundhouseError } from "../../contracts/errors.ts";
import type { ResolvedModel } from "../../providers/resolved.ts";
import type { SessionSdkOptions } from "../engine.ts";

const PROMPT_TOKENS = { stock: 20_000, deferred: 7000, withChosenTools: 4000 };
/** The SDK compacts once the conversation reaches the window, less this and the reserve for a reply. */
const COMPACTION_MARGIN = 13_000;
const LARGEST_REPLY_RESERVE = 20_000;
const LEAST_CONVERSATION = 2000;

/** About what the SDK's own prompt and tools take. */
export function promptTokens({ deferTools }: ResolvedModel, options?: SessionSdkOptions): number {
  if (Array.isArray(options?.tools)) return PROMPT_TOKENS.withChosenTools;
  return deferTools ? PROMPT_TOKENS.deferred : PROMPT_TOKENS.stock;
}

/** Refuses a window in which the SDK would compact before the conversation has begun. */
export function checkWindow(model: ResolvedModel, options?: SessionSdkOptions): void {
  const { reference, contextWindow, maxOutput, deferTools } = model;
  const prompt = promptTokens(model, options);
  const needed = prompt + LEAST_CONVERSATION + COMPACTION_MARGIN + Math.min(maxOutput, LARGEST_REPLY_RESERVE);
  if (contextWindow >= needed) return;
  throw new RoundhouseError(
    "invalid_config",
    `The context window of ${reference} is ${contextWindow} tokens, and the Claude Agent SDK needs ${needed}`,
    {
      remedy:
        `Give the model a window of ${deferTools ? 49_152 : 65_536} or more (llama-server -c, OLLAMA_CONTEXT_LENGTH, or its contextWindow ` +
        "in config.json), or use the light engine: --engine light.",
      reason: "window_too_small",
      params: { model: reference, contextWindow, needed },
    },
  );
}
