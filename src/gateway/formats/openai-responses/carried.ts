import { isJsonObject } from "../../../contracts/json.ts";

/** What a thinking block's signature keeps for the next request, since the provider is asked to store nothing. */
export interface Carried {
  /** Absent if the block stands for no reasoning, or for reasoning that cannot be sent back. */
  reasoning?: CarriedReasoning;
  /** The item that came next. OpenAI pairs reasoning with it by id, and wants a message's phase back. */
  next?: CarriedItem;
}

export interface CarriedReasoning {
  id?: string;
  /** Without it, the block's text is the reasoning itself and no summary. */
  encrypted?: string;
}

export interface CarriedItem {
  type: string;
  id?: string;
  phase?: string;
}

export function writeCarried(carried: Carried): string {
  return JSON.stringify(carried);
}

export function readCarried(signature: string): Carried {
  try {
    const carried: unknown = JSON.parse(signature);
    return isJsonObject(carried) ? carried : {};
  } catch {
    return {};
  }
}
