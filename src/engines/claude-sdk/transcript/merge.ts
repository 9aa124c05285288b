import type { JsonObject } from "../../../contracts/json.ts";

function uuidsOf(entries: readonly JsonObject[]): Set<unknown> {
  return new Set(entries.flatMap(({ uuid }) => uuid ?? []));
}

/** The SDK finds no conversation in a transcript that holds only bookkeeping. */
export function isResumable(entries: readonly JsonObject[]): boolean {
  return entries.some(({ type }) => type === "user");
}

function isPrompt({ type, sourceToolAssistantUUID }: JsonObject): boolean {
  return type === "user" && sourceToolAssistantUUID === undefined;
}

/**
 * Everything that either copy of a thread holds. It is `stored` itself where the file adds nothing.
 * The file is fuller after a dropped batch or a killed host; the store is, after another machine ran a turn.
 */
export function mergeThread(stored: JsonObject[], onDisk: JsonObject[]): JsonObject[] {
  const inStore = uuidsOf(stored);
  const lastShared = onDisk.findLastIndex(({ uuid }) => inStore.has(uuid));
  const lastTurnAt = stored.findLastIndex(isPrompt);
  const superseded = uuidsOf(stored.slice(0, Math.max(lastTurnAt, 0)));
  // An agent that outlived its host for a moment may have added to a turn that the conversation has since left behind.
  const kept = onDisk.filter(({ uuid, parentUuid }, index) => {
    if (index <= lastShared || !superseded.has(parentUuid)) return true;
    superseded.add(uuid);
    return false;
  });
  const inFile = uuidsOf(kept);
  if ([...inFile].every((uuid) => inStore.has(uuid))) return stored;
  return [...kept, ...stored.filter(({ uuid }) => uuid !== undefined && !inFile.has(uuid))];
}
