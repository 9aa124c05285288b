import { existsSync } from "node:fs";
import { sql } from "kysely";
import { RoundhouseError } from "../contracts/errors.ts";
import { databaseFile, refuseIfEmptied } from "./data-folder.ts";
import type { Queries, Transaction } from "./database.ts";
import { openPostgres } from "./postgres/open-postgres.ts";
import type { Tables } from "./schema.ts";
import { openSqlite } from "./sqlite/open-sqlite.ts";
import { isAnyLeaseHeld } from "./tables/leases.ts";

/** The other two describe a database, not what is kept in it. */
type DataTable = Exclude<keyof Tables, "schema_version" | "changes">;

/** Each after the tables that it refers to. A record, so that the compiler notices a table that is missing. */
const COPIED: Record<DataTable, true> = {
  sessions: true,
  events: true,
  search_entries: true,
  turns: true,
  dialogs: true,
  transcripts: true,
  transcript_entries: true,
  rules: true,
  trust: true,
  key_states: true,
  quotas: true,
  ledger: true,
  spending: true,
  media_jobs: true,
  file_changes: true,
  files: true,
  file_parts: true,
  roles: true,
  current_conversation: true,
  last_assistant_model: true,
  errands: true,
  receipts: true,
  tasks: true,
  notifications: true,
  channel_leases: true,
  pairing_codes: true,
  paired_users: true,
  outbox: true,
  request_bodies: true,
};
const TABLES = Object.keys(COPIED) as DataTable[];
const BATCH_ROWS = 100;

export interface CopyReport {
  target: string;
  tables: { table: string; rows: number }[];
}

/** Copies a data folder's database into an empty Postgres store, in one transaction. The folder keeps its data. */
export async function copyToPostgres(home: string, databaseUrl: string): Promise<CopyReport> {
  const file = databaseFile(home);
  if (!existsSync(file)) {
    throw new RoundhouseError("not_found", `There is no database at ${file}.`, {
      remedy: "Set ROUNDHOUSE_HOME to the data folder to copy.",
    });
  }
  refuseIfEmptied(file);
  const source = await openSqlite(file);
  try {
    const target = await openPostgres(databaseUrl);
    try {
      // The write lock keeps the source still.
      const tables = await source.write(async (from) => {
        await refuseIfInUse(from);
        return target.write(({ db }) => copyTables(from.db, db, target.name));
      });
      return { target: target.name, tables };
    } finally {
      await target.close();
    }
  } finally {
    await source.close();
  }
}

async function refuseIfInUse({ db, dialect }: Transaction): Promise<void> {
  if (!(await isAnyLeaseHeld(db, dialect))) return;
  throw new RoundhouseError("conflict", "Roundhouse is running a session or a channel from this data folder.", {
    remedy: "Stop it first: whatever it wrote after the copy would be left behind.",
  });
}

async function copyTables(from: Queries, to: Queries, targetName: string): Promise<CopyReport["tables"]> {
  await sql`set local idle_in_transaction_session_timeout = '60s'`.execute(to);
  await sql`lock table ${sql.join(TABLES.map((table) => sql.table(table)))} in exclusive mode`.execute(to);
  for (const table of TABLES) {
    if ((await countRows(to, table)) === 0) continue;
    throw new RoundhouseError("conflict", `${targetName} already holds Roundhouse data (in ${table}).`, {
      remedy: "Copy to an empty database. Nothing has been changed.",
    });
  }

  const report: CopyReport["tables"] = [];
  for (const table of TABLES) {
    await copyRows(from, to, table);
    const [rows, arrived] = [await countRows(from, table), await countRows(to, table)];
    if (rows !== arrived) {
      throw new RoundhouseError(
        "storage",
        `Only ${arrived} of the ${rows} rows of ${table} arrived, so nothing was copied.`,
        {
          remedy: 'Check the source with the sqlite3 command "pragma integrity_check".',
        },
      );
    }
    await sql`analyze ${sql.table(table)}`.execute(to);
    report.push({ table, rows });
  }
  return report;
}

/** Ids only keep order, so rows go over in order and Postgres numbers them anew. */
async function copyRows(from: Queries, to: Queries, table: DataTable): Promise<void> {
  for (let after = 0; ; ) {
    const { rows } = await sql<{ source_rowid: number; id?: number }>`
      select rowid as source_rowid, * from ${sql.table(table)} where rowid > ${after} order by rowid limit ${BATCH_ROWS}
    `.execute(from);
    const last = rows.at(-1);
    if (!last) return;
    after = last.source_rowid;
    const values = rows.map(({ source_rowid: _rowid, id: _id, ...columns }) => columns);
    await to
      .insertInto(table)
      .values(values as never)
      .execute();
  }
}

async function countRows(db: Queries, table: DataTable): Promise<number> {
  const { count } = await db.selectFrom(table).select(sql<number>`count(*)`.as("count")).executeTakeFirstOrThrow();
  return count;
}
