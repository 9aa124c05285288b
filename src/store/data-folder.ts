import { chmodSync, existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { RoundhouseError, toErrorInfo } from "../contracts/errors.ts";
import type { StoreLocation } from "./worker-protocol.ts";

const STICKY = 0o1000;
/** What is in a data folder only once its database has been. Version 0.1.0 left no mark, but may have left the others. */
const SIGNS_OF_USE = ["roundhouse.db.used", "roundhouse.db-wal", "api-token", "attachments", "presented", "empty"];

export function databaseFile(home: string): string {
  return resolve(home, "roundhouse.db");
}

/** Creates what is missing, for the user's eyes only, and says where the store is. */
export function prepareDataFolder(home: string, databaseUrl: string | undefined): StoreLocation {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    closeToOthers(home);
    if (databaseUrl) return { databaseUrl };
    const file = databaseFile(home);
    refuseIfEmptied(file);
    createPrivateFile(file);
    return { file };
  } catch (cause) {
    if (cause instanceof RoundhouseError) throw cause;
    throw new RoundhouseError("storage", `Cannot use the data folder ${home}: ${toErrorInfo(cause).message}`, {
      remedy: "Check that it is a folder you may write to, on a disk with free space, or set ROUNDHOUSE_HOME to one.",
      cause,
    });
  }
}

/** Leaves a sign that the file has been a database. */
export function markAsUsed(file: string): void {
  if (!existsSync(`${file}.used`)) writeFileSync(`${file}.used`, "", { mode: 0o600 });
}

/** SQLite takes a file of no bytes for a new database, and deletes its write-ahead log. */
export function refuseIfEmptied(file: string): void {
  const isUsed = SIGNS_OF_USE.some((name) => existsSync(resolve(dirname(file), name)));
  if (!isUsed || statSync(file, { throwIfNoEntry: false })?.size !== 0) return;
  throw new RoundhouseError(
    "storage",
    `The database ${file} is damaged: it is empty, in a folder that has been used.`,
    {
      remedy: "Roundhouse has left it as it is. Restore a backup, or move it and its -wal file aside to start empty.",
    },
  );
}

/** The user may have made the folder by hand, to put a config in it. One that is shared, as /tmp is, is not ours to close. */
function closeToOthers(folder: string): void {
  const { uid, mode } = statSync(folder);
  if (uid === process.getuid?.() && (mode & 0o077) !== 0 && (mode & STICKY) === 0) chmodSync(folder, 0o700);
}

/** SQLite gives its WAL files the mode of the database. */
function createPrivateFile(file: string): void {
  try {
    // Never open an existing database here: closing any descriptor of it drops all this process's locks on it.
    writeFileSync(file, "", { flag: "wx", mode: 0o600 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    chmodSync(file, 0o600);
  }
}
