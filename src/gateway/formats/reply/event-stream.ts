import type { JsonObject } from "../../../contracts/json.ts";

export function sseEvent(payload: JsonObject & { type: string }): string {
  return `event: ${payload.type}\ndata: ${JSON.stringify(payload)}\n\n`;
}

const DELTA_FIELDS = {
  text_delta: "text",
  thinking_delta: "thinking",
  signature_delta: "signature",
  input_json_delta: "partial_json",
} as const;

/** Writes content blocks as Anthropic's events: numbered in order, and one open at a time. */
export class BlockEvents {
  /** The type of the block that is open. */
  open: string | undefined;
  /** Whether any block has been given content, or ended. */
  hasContent = false;
  #index: number;
  #text = "";

  constructor(firstIndex = 0) {
    this.#index = firstIndex - 1;
  }

  get count(): number {
    return this.#index + 1;
  }

  start(block: JsonObject & { type: string }): void {
    this.stop();
    this.open = block.type;
    this.event({ type: "content_block_start", index: ++this.#index, content_block: block });
  }

  delta(type: keyof typeof DELTA_FIELDS, value: string): void {
    this.otherDelta({ type, [DELTA_FIELDS[type]]: value });
  }

  otherDelta(delta: JsonObject): void {
    this.hasContent = true;
    this.event({ type: "content_block_delta", index: this.#index, delta });
  }

  stop(): void {
    if (this.open === undefined) return;
    this.open = undefined;
    this.hasContent = true;
    this.event({ type: "content_block_stop", index: this.#index });
  }

  /** A whole call: its arguments must be the JSON text of an object. */
  toolUse(block: JsonObject & { id: string; name: string }, json: string): void {
    this.start({ type: "tool_use", ...block, input: {} });
    this.delta("input_json_delta", json);
    this.stop();
  }

  event(payload: JsonObject & { type: string }): void {
    this.#text += sseEvent(payload);
  }

  take(): string {
    const text = this.#text;
    this.#text = "";
    return text;
  }
}
