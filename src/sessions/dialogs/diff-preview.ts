import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import type { ToolCall } from "../../contracts/dialogs.ts";
import { describeCall } from "../../contracts/tool-calls.ts";

const MAX_FILE_BYTES = 2_000_000;
const DIFF_TIMEOUT_MS = 500;

/** Empty for a new file; undefined for one that is too large or not a plain file. */
async function currentText(path: string): Promise<string | undefined> {
  const info = await stat(path).catch(() => undefined);
  if (!info) return "";
  return info.isFile() && info.size <= MAX_FILE_BYTES ? readFile(path, "utf8").catch(() => undefined) : undefined;
}

/** The change that Write or Edit would make, as a unified diff. */
export async function diffPreview(call: ToolCall, cwd: string): Promise<string | undefined> {
  const { subject, change } = describeCall(call);
  if (!subject || !change) return undefined;
  const { before, after, everywhere } = change;
  const file = await currentText(resolve(cwd, subject.text));
  const applies = before && file?.includes(before);
  const old = applies ? file : (before ?? file);
  if (old === undefined) return undefined;
  const next = applies ? old[everywhere ? "replaceAll" : "replace"](before, () => after) : after;
  const { createPatch, FILE_HEADERS_ONLY } = await import("diff");
  const options = { context: 3, timeout: DIFF_TIMEOUT_MS, headerOptions: FILE_HEADERS_ONLY };
  return createPatch(subject.text, old, next, undefined, undefined, options);
}
