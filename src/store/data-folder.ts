import { chmodSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { RoundhouseError, toErrorInfo } from "../contracts/errors.ts";
import type { StoreLocation } from "./worker-protocol.ts";

const STICKY = 0o1000;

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
    createPrivateFile(file);
    return { file };
  } catch (cause) {
    throw new RoundhouseError("storage", `Cannot use the data folder ${home}: ${toErrorInfo(cause).message}`, {
      remedy: "Check that it is a folder you may write to, on a disk with free space, or set ROUNDHOUSE_HOME to one.",
      cause,
    });
  }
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
