import type { ToolkitSession } from "./toolkit.ts";

const MAX_CHARACTERS = 20_000;

/** How many characters a function's result may have: in a small window, about an eighth of it. */
export function roomIn({ model }: ToolkitSession): number {
  return Math.min(MAX_CHARACTERS, Math.floor(model.contextWindow / 2));
}
