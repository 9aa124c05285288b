import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import type { ToolCall } from "../../contracts/dialogs.ts";

const MAX_FILE_BYTES = 2_000_000;
const DIFF_TIMEOUT_MS = 500;

/** Empty for a new file; undefined for one that is too large or not a plain file. */
async function currentText(path: string): Promise<string | undefined> {
  const info = await stat(path).catch(() => undefined);
  if (!info) return "";
  return info.isFile() && info.size <= MAX_FILE_BYTES ? readFile(path, "utf8").catch(() => undefined) : undefined;
}

function beforeAndAfter(input: ToolCall["input"], file: string | undefined): [string, string] | undefined {
  const { content, old_string: old, new_string: replacement } = input;
  if (typeof content === "string") return file === undefined ? undefined : [file, content];
  if (typeof old !== "string" || typeof replacement !== "string") return undefined;
  if (!old || !file?.includes(old)) return [old, replacement];
  return [file, input.replace_all ? file.replaceAll(old, () => replacement) : file.replace(old, () => replacement)];
}

/** The change that Write or Edit would make, as a unified diff. */
export async function diffPreview({ toolName, input }: ToolCall, cwd: string): Promise<string | undefined> {
  const path = input.file_path;
  if ((toolName !== "Write" && toolName !== "Edit") || typeof path !== "string") return undefined;
  const texts = beforeAndAfter(input, await currentText(resolve(cwd, path)));
  if (!texts) return undefined;
  const { createPatch, FILE_HEADERS_ONLY } = await import("diff");
  const options = { context: 3, timeout: DIFF_TIMEOUT_MS, headerOptions: FILE_HEADERS_ONLY };
  return createPatch(path, texts[0], texts[1], undefined, undefined, options);
}
