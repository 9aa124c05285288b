import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import { SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler } from "kysely";
import type { Queries } from "../database.ts";
import { createQueries } from "../queries.ts";
import { sqliteCode } from "./errors.ts";

const BUSY_TIMEOUT_MS = 15_000;
const LOCK_ATTEMPT_MS = 3;
const EMPTY_LOG_WAIT_MS = 40;
const CACHED_STATEMENTS = 200;

const SETTINGS = `
  pragma synchronous = full; -- The default under WAL may lose the last commits with the power.
  pragma fullfsync = on;
  pragma secure_delete = on;
  pragma foreign_keys = on;
  pragma temp_store = memory; -- Nothing of a session is written outside the data folder.
  pragma cache_size = -16000;
  pragma journal_size_limit = 16000000;`;

export function connect(file: string): { connection: DatabaseSyncInstance; db: Queries } {
  const connection = new DatabaseSync(file, { timeout: BUSY_TIMEOUT_MS });
  try {
    connection.exec(SETTINGS);
  } catch (error) {
    connection.close();
    throw error;
  }

  const statements = new Map<string, { statement: StatementSyncInstance; returnsRows: boolean }>();
  const syntax = {
    createAdapter: () => new SqliteAdapter(),
    createQueryCompiler: () => new SqliteQueryCompiler(),
    createIntrospector: (queries: Queries) => new SqliteIntrospector(queries),
  };
  const db = createQueries(syntax, (sql, parameters) => {
    let prepared = statements.get(sql);
    if (!prepared) {
      if (statements.size === CACHED_STATEMENTS) statements.clear();
      const statement = connection.prepare(sql);
      prepared = { statement, returnsRows: statement.columns().length > 0 };
      statements.set(sql, prepared);
    }
    if (prepared.returnsRows) return { rows: prepared.statement.all(...parameters) };
    return { rows: [], numAffectedRows: BigInt(prepared.statement.run(...parameters).changes) };
  });
  return { connection, db };
}

/** Every writer is kept out while this waits for the readers, so a long read leaves the log for a later write to reuse. */
export function emptyLog(connection: DatabaseSyncInstance): void {
  waitingAtMost(EMPTY_LOG_WAIT_MS, connection, "pragma wal_checkpoint(truncate)");
}

/** Left to itself, SQLite looks for the lock ever less often, and misses the gaps between a busy process's writes. */
export function beginWrite(connection: DatabaseSyncInstance): void {
  const deadline = performance.now() + BUSY_TIMEOUT_MS;
  for (;;) {
    try {
      waitingAtMost(LOCK_ATTEMPT_MS, connection, "begin immediate");
      return;
    } catch (error) {
      if (sqliteCode(error) !== "SQLITE_BUSY" || performance.now() >= deadline) throw error;
    }
  }
}

function waitingAtMost(ms: number, connection: DatabaseSyncInstance, statement: string): void {
  try {
    connection.exec(`pragma busy_timeout = ${ms}; ${statement}`);
  } finally {
    connection.exec(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}`);
  }
}
