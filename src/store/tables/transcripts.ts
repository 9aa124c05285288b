import type { JsonObject } from "../../contracts/json.ts";
import type { Database, Queries, Transaction } from "../database.ts";
import { batches } from "../queries.ts";
import type { TranscriptKey, TranscriptTable } from "../store.ts";
import { derivedId } from "./derived-id.ts";
import { lockSession } from "./session-row.ts";

export function transcriptTable({ read, write }: Database): TranscriptTable {
  return {
    append: (key, entries, lease) =>
      write(async (transaction) => {
        if (lease) await lockSession(transaction, lease);
        await appendEntries(transaction, key, entries);
      }),

    replace: (key, entries, lease) =>
      write(async (transaction) => {
        if (lease) await lockSession(transaction, lease);
        await lockThread(transaction.db, key);
        await transaction.db.deleteFrom("transcripts").where("thread", "=", threadOf(key)).execute();
        await appendEntries(transaction, key, entries);
      }),

    load: (key) =>
      read(async (db) => {
        const rows = await db
          .selectFrom("transcript_entries")
          .select("entry")
          .where("thread", "=", threadOf(key))
          .orderBy("id")
          .execute();
        return rows.length === 0 ? null : rows.map(({ entry }) => JSON.parse(entry));
      }),

    delete: ({ scope, conversationId, subpath }) =>
      write(async ({ db }) => {
        const query = db
          .deleteFrom("transcripts")
          .where("scope", "=", scope)
          .where("conversation_id", "=", conversationId);
        await (subpath === "" ? query : query.where("subpath", "=", subpath)).execute();
      }),

    listSubpaths: (scope, conversationId) =>
      read(async (db) => {
        const rows = await db
          .selectFrom("transcripts")
          .select("subpath")
          .where("scope", "=", scope)
          .where("conversation_id", "=", conversationId)
          .where("subpath", "<>", "")
          .orderBy("subpath")
          .execute();
        return rows.map(({ subpath }) => subpath);
      }),

    listConversations: (scope) =>
      read((db) =>
        db
          .selectFrom("transcripts")
          .select(["conversation_id as conversationId", "updated_at as updatedAt"])
          .where("scope", "=", scope)
          .where("subpath", "=", "")
          .orderBy("updated_at", "desc")
          .orderBy("conversation_id")
          .execute(),
      ),

    conversationsOfSessions: () =>
      read(async (db) => {
        const rows = await db
          .selectFrom("sessions")
          .select("conversation_id")
          .union(
            db
              .selectFrom("transcripts")
              .innerJoin("sessions", "sessions.session_id", "transcripts.scope")
              .select("transcripts.conversation_id"),
          )
          .execute();
        return rows.flatMap(({ conversation_id }) => conversation_id ?? []);
      }),

    count: (scope, conversationId) =>
      read(async (db) => {
        const { entries } = await db
          .selectFrom("transcript_entries")
          .select(db.fn.countAll<number>().as("entries"))
          .where("thread", "=", threadOf({ scope, conversationId, subpath: "" }))
          .executeTakeFirstOrThrow();
        return entries;
      }),
  };
}

export async function appendEntries({ db }: Transaction, key: TranscriptKey, entries: JsonObject[]): Promise<void> {
  if (entries.length === 0) return;
  const thread = await lockThread(db, key);
  for (const batch of batches(entries)) {
    const rows = batch.map((entry) => ({
      thread,
      uuid: typeof entry.uuid === "string" ? entry.uuid : null,
      entry: JSON.stringify(entry),
    }));
    await db
      .insertInto("transcript_entries")
      .values(rows)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

export async function deleteScope(db: Queries, scope: string): Promise<void> {
  await db.deleteFrom("transcripts").where("scope", "=", scope).execute();
}

/** Creates or touches the thread's row, which keeps two writers' batches from mixing. */
async function lockThread(db: Queries, key: TranscriptKey): Promise<string> {
  const thread = threadOf(key);
  const touched = { updated_at: Date.now() };
  await db
    .insertInto("transcripts")
    .values({ thread, scope: key.scope, conversation_id: key.conversationId, subpath: key.subpath, ...touched })
    .onConflict((conflict) => conflict.column("thread").doUpdateSet(touched))
    .execute();
  return thread;
}

function threadOf({ scope, conversationId, subpath }: TranscriptKey): string {
  return derivedId(scope, conversationId, subpath);
}
