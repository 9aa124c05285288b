import { isJsonObject, tryParseJson } from "../../../contracts/json.ts";
import type { AssistantBlock } from "../format.ts";

/** What a thinking block's signature keeps for the next request, since the provider is asked to store nothing. */
export interface Carried {
  /** Absent if the block stands for no reasoning, or for reasoning that cannot be sent back. */
  reasoning?: CarriedReasoning;
  /** The item that came next. OpenAI pairs reasoning with it by id, and wants a message's phase back. */
  next?: CarriedItem;
  /** Reasoning that had no encrypted content when its block ended. It counts once a later block brings that. */
  awaited?: { id: string; next: CarriedItem };
  /** Encrypted content that came only with the end of the reply, by the id of its reasoning. */
  late?: Record<string, string>;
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

function readCarried(signature: string): Carried {
  const carried = tryParseJson(signature);
  return isJsonObject(carried) ? carried : {};
}

/** What each block of a turn carries, with encrypted content that came late put back in its place. */
export function readTurn(blocks: readonly AssistantBlock[]): Carried[] {
  const all = blocks.map((block) => (block.type === "thinking" ? readCarried(block.signature) : {}));
  const late = new Map(all.flatMap((carried) => Object.entries(carried.late ?? {})));
  return all.map((carried) => {
    const { id = "", next } = carried.awaited ?? {};
    return late.has(id) ? { reasoning: { id, encrypted: late.get(id) }, next } : carried;
  });
}
