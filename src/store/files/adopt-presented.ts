import { existsSync } from "node:fs";
import { readdir, rm, rmdir } from "node:fs/promises";
import { join } from "node:path";
import type { Store } from "../store.ts";
import { SessionFiles } from "./session-files.ts";

/**
 * Schema 1 kept presented files in each node's data folder, which no migration of the database reaches. This moves them
 * in. Those of a session that is not in this database stay, for the database that has it.
 */
export async function adoptPresentedFiles(store: Pick<Store, "files" | "sessions">, home: string): Promise<void> {
  const root = join(home, "presented");
  if (!existsSync(root)) return;
  for (const sessionId of await readdir(root)) {
    if (!(await store.sessions.get(sessionId))) continue;
    const [folder, files] = [join(root, sessionId), new SessionFiles(store, sessionId)];
    for (const fileId of await readdir(folder)) await files.addFromDisk(fileId, join(folder, fileId));
    await rm(folder, { recursive: true, force: true });
  }
  if ((await readdir(root)).length === 0) await rmdir(root);
}
