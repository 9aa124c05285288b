import { randomUUID } from "node:crypto";
import { sql } from "kysely";
import type { JsonObject } from "../../contracts/json.ts";
import type { Database, Queries, Transaction } from "../database.ts";
import { batches } from "../queries.ts";
import { firstSlice, PLAIN_SLICE } from "../slices.ts";
import type { StepTables, TranscriptPage } from "../steps.ts";
import type { TranscriptKey } from "../store.ts";
import { derivedId } from "./derived-id.ts";
import { lockSession } from "./session-row.ts";

export function transcriptTable({ read, write }: Database): StepTables["transcripts"] {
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

    page: (key, after) =>
      read(async (db) => {
        const thread = threadOf(key);
        const editionNow = async (): Promise<TranscriptPage["edition"]> =>
          (await db.selectFrom("transcripts").select("edition").where("thread", "=", thread).executeTakeFirst())
            ?.edition;
        const left = db
          .selectFrom("transcript_entries")
          .where("thread", "=", thread)
          .where("id", ">", after)
          .orderBy("id");
        for (;;) {
          const edition = await editionNow();
          const sizes = await left
            .select(["id", sql<number>`octet_length(entry)`.as("size")])
            .limit(PLAIN_SLICE.rows + 1)
            .execute();
          const last = firstSlice(sizes, PLAIN_SLICE).at(-1);
          const rows = last ? await left.select("entry").where("id", "<=", last.id).execute() : [];
          if (edition !== (await editionNow())) continue;
          const next = last === sizes.at(-1) ? undefined : last?.id;
          return { entries: rows.map(({ entry }) => JSON.parse(entry)), edition, next };
        }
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

    copiesOutside: (scope, uuid) =>
      read(async (db) => {
        const threads = db
          .selectFrom("transcripts")
          .select("thread")
          .where("scope", "<>", scope)
          .where("subpath", "=", "");
        const rows = await db
          .selectFrom("transcript_entries")
          .select("entry")
          .where("thread", "in", threads)
          .where("uuid", "=", uuid)
          .execute();
        return rows.map(({ entry }) => JSON.parse(entry));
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

/** Creates or touches the thread's row, which keeps two writers' batches from mixing. */
async function lockThread(db: Queries, key: TranscriptKey): Promise<string> {
  const thread = threadOf(key);
  const touched = { updated_at: Date.now() };
  await db
    .insertInto("transcripts")
    .values({
      thread,
      scope: key.scope,
      conversation_id: key.conversationId,
      subpath: key.subpath,
      edition: randomUUID(),
      ...touched,
    })
    .onConflict((conflict) => conflict.column("thread").doUpdateSet(touched))
    .execute();
  return thread;
}

function threadOf({ scope, conversationId, subpath }: TranscriptKey): string {
  return derivedId(scope, conversationId, subpath);
}
