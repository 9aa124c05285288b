import type { ConversationTurn } from "../../contracts/conversation.ts";
import { isJsonObject, type JsonObject } from "../../contracts/json.ts";
import { flatMapSlices } from "../../store/slices.ts";
import { mediaIdsIn } from "../history/files-in-use.ts";
import type { Thread } from "./portable-session.ts";

/** The threads with the `source` of each image and PDF that a message or a tool gave the model replaced. */
export async function withMediaSources(
  threads: Thread[],
  replace: (source: JsonObject) => JsonObject | Promise<JsonObject>,
): Promise<Thread[]> {
  async function inEntry(entry: JsonObject): Promise<JsonObject> {
    if (isJsonObject(entry.message)) return { ...entry, message: await inEntry(entry.message) };
    if (!Array.isArray(entry.content)) return entry;
    const content: unknown[] = [];
    for (const block of entry.content) {
      if (!isJsonObject(block)) content.push(block);
      else if (block.type === "tool_result") content.push(await inEntry(block));
      else content.push(isJsonObject(block.source) ? { ...block, source: await replace(block.source) } : block);
    }
    return { ...entry, content };
  }
  const replaced: Thread[] = [];
  for (const { subpath, entries } of threads) {
    replaced.push({ subpath, entries: await flatMapSlices(entries, (slice) => Promise.all(slice.map(inEntry))) });
  }
  return replaced;
}

/** A transcript in an export may name a file by its digest, in place of its data, as often as the events do. */
export function mediaAllowance(turns: ConversationTurn[]): (digest: string) => boolean {
  const left = new Map<string, number>();
  for (const fileId of mediaIdsIn(turns)) left.set(fileId, (left.get(fileId) ?? 0) + 1);
  return (digest) => {
    const count = left.get(digest) ?? 0;
    left.set(digest, count - 1);
    return count > 0;
  };
}
