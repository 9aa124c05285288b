import { randomUUID } from "node:crypto";
import type { JsonObject } from "../../../contracts/json.ts";
import type { TranscriptTable } from "../../../store/store.ts";
import type { Engine, Transcripts } from "../../engine.ts";
import { copySavedFiles } from "../../saved-files.ts";
import { savedFilesOf, type TranscriptFiles } from "./files.ts";
import { isResumable, mergeThread } from "./merge.ts";

export interface ConversationKey {
  sessionId: string;
  cwd: string;
  conversationId: string;
}

export interface Thread {
  /** Empty for the main thread, which comes first. */
  subpath: string;
  entries: JsonObject[];
  /** The file held entries that the store lacks. */
  storeIsBehind: boolean;
}

/** The SDK's conversations, from the store and the SDK's own files together. */
export class Conversations {
  constructor(
    readonly table: TranscriptTable,
    readonly files: TranscriptFiles,
  ) {}

  /** No threads where neither source can be resumed. */
  async read({ sessionId: scope, cwd, conversationId }: ConversationKey): Promise<Thread[]> {
    const base = await this.files.locate(conversationId, cwd);
    const subpaths = await Promise.all([this.table.listSubpaths(scope, conversationId), this.files.subpaths(base)]);
    const threads = await Promise.all(
      [...new Set(["", ...subpaths.flat()])].map(async (subpath): Promise<Thread> => {
        const stored = (await this.table.load({ scope, conversationId, subpath })) ?? [];
        const entries = mergeThread(stored, await this.files.read(base, subpath));
        return { subpath, entries, storeIsBehind: entries !== stored };
      }),
    );
    return isResumable(threads[0]?.entries ?? []) ? threads : [];
  }

  /** A checkpoint is an entry's uuid. One from before a `/clear` lies in an earlier conversation of the session. */
  async branch(source: ConversationKey, checkpoint?: string): ReturnType<Engine["branch"]> {
    const earlier = checkpoint === undefined ? [] : await this.#idsOf(source.sessionId);
    for (const id of new Set([source.conversationId, ...earlier])) {
      const [main, ...subagents] = await this.read({ ...source, conversationId: id });
      const last = main?.entries.findLastIndex(({ uuid }) => checkpoint === undefined || uuid === checkpoint) ?? -1;
      if (!main || last < 0) continue;
      const conversationId = randomUUID();
      const transcripts = [{ ...main, entries: main.entries.slice(0, last + 1) }, ...subagents].map((thread) => ({
        conversationId,
        subpath: thread.subpath,
        entries: thread.entries.map((entry) =>
          "sessionId" in entry ? { ...entry, sessionId: conversationId } : entry,
        ),
      }));
      return { conversationId, transcripts };
    }
    return undefined;
  }

  /** An edited conversation still names the files of those that it was branched from. */
  async copyFiles(
    { sessionId, cwd }: Omit<ConversationKey, "conversationId">,
    branch: Transcripts,
  ): Promise<Transcripts> {
    const folderOf = async (id: string): Promise<string> => savedFilesOf(await this.files.locate(id, cwd));
    if (!branch[0]) return branch;
    const own = await folderOf(branch[0].conversationId);
    let transcripts = branch;
    for (const id of await this.#idsOf(sessionId))
      transcripts = await copySavedFiles(transcripts, await folderOf(id), own);
    return transcripts;
  }

  async removeFiles(sessionId: string, current: string | null): Promise<void> {
    for (const id of new Set([...(await this.#idsOf(sessionId)), current])) if (id) await this.files.remove(id);
  }

  async #idsOf(sessionId: string): Promise<string[]> {
    return (await this.table.listConversations(sessionId)).map(({ conversationId }) => conversationId);
  }
}
