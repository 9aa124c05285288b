import type { SessionKey, SessionStore, SessionStoreEntry } from "@anthropic-ai/claude-agent-sdk";
import type { TranscriptKey, TranscriptTable } from "../../../store/store.ts";

export interface CountingSessionStore extends SessionStore {
  /** The entries stored for a session's main thread. */
  count(key: Omit<SessionKey, "subpath">): Promise<number>;
}

function keyOf({ projectKey, sessionId, subpath = "" }: SessionKey): TranscriptKey {
  return { scope: projectKey, conversationId: sessionId, subpath };
}

/** The SDK's `SessionStore` on Roundhouse's database, for an app that calls the SDK itself. */
export function sessionStoreOn(table: TranscriptTable): CountingSessionStore {
  return {
    append: (key, entries) => table.append(keyOf(key), entries),
    load: (key) => table.load(keyOf(key)) as Promise<SessionStoreEntry[] | null>,
    delete: (key) => table.delete(keyOf(key)),
    listSubkeys: ({ projectKey, sessionId }) => table.listSubpaths(projectKey, sessionId),
    listSessions: async (projectKey) =>
      (await table.listConversations(projectKey)).map((each) => ({
        sessionId: each.conversationId,
        mtime: each.updatedAt,
      })),
    count: ({ projectKey, sessionId }) => table.count(projectKey, sessionId),
  };
}
