import { RoundhouseError } from "../../contracts/errors.ts";

const NO_SPACE = "Free some space on that disk and try again. Everything saved before is intact.";
const DAMAGED = {
  problem: "is damaged",
  remedy:
    'Roundhouse has left it as it is. Stop Roundhouse, then restore a backup, salvage it with the sqlite3 command ".recover", or move it and its -wal file aside to start empty.',
};
const NO_ACCESS = {
  problem: "cannot be opened for writing",
  remedy: "Check that you own the file and its folder, and that the disk is writable.",
};

/** By SQLite's primary result code. */
const FAILURES: Record<string, { problem: string; remedy: string }> = {
  SQLITE_FULL: { problem: "cannot grow: the disk is full", remedy: NO_SPACE },
  SQLITE_IOERR: { problem: "cannot be read or written: the disk is full, over a quota or failing", remedy: NO_SPACE },
  SQLITE_CORRUPT: DAMAGED,
  SQLITE_NOTADB: DAMAGED,
  SQLITE_CANTOPEN: NO_ACCESS,
  SQLITE_READONLY: NO_ACCESS,
  SQLITE_BUSY: {
    problem: "is locked by another process",
    remedy: "Resume or end the process that holds it, and try again.",
  },
};

export function sqliteCode(error: unknown): string | undefined {
  return error instanceof Error && "sqliteCodeName" in error ? String(error.sqliteCodeName) : undefined;
}

/** Turns SQLite's errors into ours, and leaves others alone. */
export function explainSqliteError(error: unknown, file: string): unknown {
  const code = sqliteCode(error);
  if (code === undefined || !(error instanceof Error)) return error;
  const { problem = "failed", remedy } = FAILURES[code] ?? {};
  return new RoundhouseError("storage", `The database ${file} ${problem} (${error.message}).`, {
    remedy,
    cause: error,
  });
}
