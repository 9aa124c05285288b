import type { ToolkitSession } from "./toolkit.ts";

const MAX_BYTES = 20_000;

/**
 * How many bytes of UTF-8 a function's result may have: in a small window, about an eighth of it. Outside English,
 * bytes follow tokens far better than characters do.
 */
export function roomIn({ model }: ToolkitSession): number {
  return Math.min(MAX_BYTES, Math.floor(model.contextWindow / 2));
}

/** The whole characters at the start of a text that fit. */
export function startOf(text: string, room: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(room)).read);
}
