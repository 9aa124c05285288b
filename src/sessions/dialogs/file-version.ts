import { hash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import type { ToolCall } from "../../contracts/dialogs.ts";
import { describeCall, WRITING_KINDS } from "../../contracts/tool-calls.ts";

const MAX_HASHED_BYTES = 16_000_000;

/** Differs once the file that a call would write has changed. Undefined for a call that writes none. */
export async function fileVersion(call: ToolCall, cwd: string): Promise<string | undefined> {
  const { kind, subject } = describeCall(call);
  if (!subject || !WRITING_KINDS.includes(kind)) return undefined;
  const path = resolve(cwd, subject.text);
  try {
    const info = await stat(path);
    if (!info.isFile() || info.size > MAX_HASHED_BYTES) return `${info.size} ${info.mtimeMs}`;
    return hash("sha256", await readFile(path), "base64url");
  } catch {
    return "none";
  }
}
