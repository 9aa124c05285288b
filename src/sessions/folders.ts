import { realpath, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { RoundhouseError } from "../contracts/errors.ts";
import type { TrustTable } from "../store/store.ts";

/** The real path of a project folder, which is the name that trust and rules go by. */
export async function projectFolder(path: string, remedy = "Give the path of a folder that exists."): Promise<string> {
  const folder = await realpath(path).catch(() => undefined);
  if (folder && (await stat(folder)).isDirectory()) return folder;
  throw new RoundhouseError("invalid_input", `${resolve(path)} ${folder ? "is not a folder" : "does not exist"}`, {
    remedy,
  });
}

/** For looking things up: the folder may be gone by now. */
export function folderName(path: string): Promise<string> {
  return realpath(path).catch(() => resolve(path));
}

/** Trust holds for exactly one folder, so trusting a parent says nothing of what is later cloned into it. */
export class Trust {
  readonly #table: TrustTable;
  constructor(table: TrustTable) {
    this.#table = table;
  }

  /** Null if the user has not been asked. */
  async get(folder: string): Promise<boolean | null> {
    return this.#table.get(await folderName(folder));
  }

  /** Takes effect on each session's next turn. False records a refusal; null forgets the folder. */
  async set(folder: string, trusted: boolean | null): Promise<void> {
    await this.#table.set(await (trusted ? projectFolder(folder) : folderName(folder)), trusted);
  }

  list(): Promise<{ folder: string; trusted: boolean }[]> {
    return this.#table.list();
  }
}
