import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { cp, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { JsonObject } from "../contracts/json.ts";
import type { Transcripts } from "./engine.ts";

/** Saves a file for the agent to read, under a name that is safe and its own. Returns its path. */
export async function saveFile(folder: string, name: string, bytes: Buffer): Promise<string> {
  const path = join(folder, `${randomUUID().slice(0, 8)}-${name.replace(/[^\p{L}\p{N}._-]/gu, "_").slice(-60)}`);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await writeFile(path, bytes, { mode: 0o600 });
  return path;
}

/** Copies a folder of saved files, and gives the transcripts that name the copies in their place. */
export async function copySavedFiles(transcripts: Transcripts, from: string, to: string): Promise<Transcripts> {
  if (!existsSync(from)) return transcripts;
  await mkdir(to, { recursive: true, mode: 0o700 });
  await cp(from, to, { recursive: true });
  const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
  const repoint = (entry: JsonObject): JsonObject => {
    // The model's own words stay as they are, since its reasoning may be signed.
    if ((entry.type ?? entry.role) !== "user") return entry;
    // An attachment's path is quoted within its text, and so escaped twice.
    const json = JSON.stringify(entry)
      .replaceAll(escaped(escaped(from)), () => escaped(escaped(to)))
      .replaceAll(escaped(from), () => escaped(to));
    return JSON.parse(json);
  };
  return transcripts.map((thread) => ({ ...thread, entries: thread.entries.map(repoint) }));
}
