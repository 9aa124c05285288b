import { type RawBuilder, sql } from "kysely";
import type { Queries, Transaction } from "../database.ts";
import type { Tables } from "../schema.ts";
import { firstSlice, PLAIN_SLICE, type SliceLimit } from "../slices.ts";
import { detachLedgerRows, passCostsToParent } from "./ledger.ts";

/** A table in which a session can have many rows, or large ones. */
interface LargeTable {
  table: keyof Tables;
  /** A row's size. */
  size?: RawBuilder<unknown>;
  limit?: SliceLimit;
  /** Default: by `session_id`. */
  rowsOf?(sessionId: string): RawBuilder<unknown>;
  /** For rows that stay, without the session. */
  detach?(db: Queries, chosen: RawBuilder<boolean>): Promise<void>;
}

const LARGE_TABLES: LargeTable[] = [
  // SQLite rewrites a page of the index for each word.
  { table: "search_entries", size: sql`octet_length(cast(terms as text))`, limit: { rows: 100, size: 4000 } },
  { table: "events", size: sql`octet_length(body)` },
  {
    table: "transcript_entries",
    size: sql`octet_length(entry)`,
    rowsOf: (sessionId) => sql`thread in (select thread from transcripts where scope = ${sessionId})`,
  },
  { table: "transcripts", rowsOf: (sessionId) => sql`scope = ${sessionId}` },
  { table: "dialogs", size: sql`octet_length(dialog)` },
  { table: "file_changes", size: sql`octet_length(earlier)` },
  { table: "request_bodies", size: sql`octet_length(request) + octet_length(reply)` },
  { table: "turns" },
  { table: "ledger", detach: detachLedgerRows },
];

/** True if that was the last slice. The session's own row goes last, and takes those of all other tables with it. */
export async function eraseSlice({ db, dialect }: Transaction, sessionId: string): Promise<boolean> {
  /** The share of a slice that is used up. */
  let used = (await passCostsToParent(db, sessionId, PLAIN_SLICE.rows)) / PLAIN_SLICE.rows;
  if (used === 1) return false;
  for (const { table, size = sql`0`, limit = PLAIN_SLICE, rowsOf, detach } of LARGE_TABLES) {
    const [name, owned] = [sql.table(table), rowsOf?.(sessionId) ?? sql`session_id = ${sessionId}`];
    const { rows } = await sql<{ address: unknown; size: number }>`
      select ${dialect.rowAddress} as address, coalesce(${size}, 0) as size from ${name}
      where ${owned} limit ${limit.rows + 1}`.execute(db);
    const slice = firstSlice(rows, limit);
    if (slice.length === 0) continue;
    const share = Math.max(slice.length / limit.rows, slice.reduce((sum, row) => sum + row.size, 0) / limit.size);
    if (used > 0 && used + share > 1) return false;
    used += share;
    const chosen = sql<boolean>`${dialect.rowAddress} in (${sql.join(slice.map(({ address }) => address))})`;
    await (detach ? detach(db, chosen) : sql`delete from ${name} where ${chosen}`.execute(db));
    if (slice.length < rows.length) return false;
  }
  await db.deleteFrom("sessions").where("session_id", "=", sessionId).execute();
  return true;
}
