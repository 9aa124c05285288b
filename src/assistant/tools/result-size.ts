import type { ToolContext } from "../../tools/provider.ts";

/** What one result can hold and still reach the model whole, beside the assistant's prompt in a small window. */
export function resultBytes({ model }: ToolContext): number {
  return Math.min(40_000, Math.floor(model.contextWindow * 0.4));
}
