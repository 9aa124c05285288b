import type { ConversationTurn } from "../../contracts/conversation.ts";
import type { JsonObject } from "../../contracts/json.ts";
import type { EngineDispatcher } from "../../engines/dispatcher.ts";
import { savedFileId, savedNamesIn } from "../../engines/saved-paths.ts";
import { flatMapSlices } from "../../store/slices.ts";
import type { SessionRecord, Store, StoredFile } from "../../store/store.ts";

/** Those of a session's files that a copy of these turns and threads needs. Others must not travel with it. */
export async function filesInUse(
  { store, engines }: { store: Store; engines: EngineDispatcher },
  session: SessionRecord,
  turns: ConversationTurn[],
  threads: { entries: JsonObject[] }[],
): Promise<StoredFile[]> {
  await engines.get(session.engine).storeFiles(session);
  const named = turns.flatMap(({ message, events }) => [...(message?.attachments ?? []), ...events]);
  const entries = threads.flatMap((thread) => thread.entries);
  const inUse = new Set([
    ...named.flatMap((each) => ("fileId" in each ? each.fileId : [])),
    ...(await flatMapSlices(entries, (slice) => [...savedNamesIn(slice)].map(savedFileId))),
  ]);
  return (await store.files.list(session.sessionId)).filter(({ fileId }) => inUse.has(fileId));
}
