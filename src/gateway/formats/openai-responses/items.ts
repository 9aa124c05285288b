import type { JsonObject } from "../../../contracts/json.ts";
import type { PendingCall } from "../repair/call-queue.ts";
import { asString } from "../reply/lenient.ts";

/** An output item, and how much of it has gone to the writer. */
export interface Item {
  type: string;
  id: string | undefined;
  /** The length of its text so far. */
  written: number;
  /** For reasoning: whether its text is the reasoning itself, and no summary. */
  raw?: boolean;
  encrypted?: string;
  call?: PendingCall;
}

/** Finds the item that an event is about: by position, since ids may change, or by id where there is no position. */
export class ItemIndex {
  readonly #items = new Map<unknown, Item>();

  get isEmpty(): boolean {
    return this.#items.size === 0;
  }

  add(item: Item, event: JsonObject, fields: JsonObject): void {
    this.#items.set(positionOf(event) ?? asString(fields.id) ?? item.type, item);
    if (asString(fields.call_id)) this.#items.set(fields.call_id, item);
  }

  /** `fields` are those of the item, as far as the event gives them. */
  find(type: string, event: JsonObject, fields: JsonObject): Item | undefined {
    const item = this.#items.get(fields.call_id) ?? this.#items.get(positionOf(event) ?? asString(fields.id) ?? type);
    return item?.type === type ? item : undefined;
  }
}

function positionOf({ output_index }: JsonObject): number | undefined {
  return typeof output_index === "number" ? output_index : undefined;
}
