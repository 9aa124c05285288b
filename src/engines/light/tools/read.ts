import { stat } from "node:fs/promises";
import { z } from "zod";
import { RoundhouseError } from "../../../contracts/errors.ts";
import { type ToolResult, textResult } from "../../../tools/provider.ts";
import { clip } from "../../clip.ts";
import { decodeText, readPlainFile } from "../../text-file.ts";
import { type FileRead, fileReadOf } from "../files/file-reads.ts";
import { search } from "../files/search.ts";
import { imageFrom } from "./images.ts";
import { type CallScope, lightTool } from "./tool.ts";

const NOTE_BYTES = 100;

export function notFound(path: string): RoundhouseError {
  return new RoundhouseError("not_found", `${path} does not exist`, { remedy: "Find the right path with Glob." });
}

export const read = lightTool(
  "Read",
  "Read a file, with line numbers. offset is the first line and limit the number of lines.",
  z.object({ file_path: z.string(), offset: z.number().optional(), limit: z.number().optional() }),
  async ({ file_path, offset = 1, limit = 0 }, { project, maxBytes }) => {
    const real = await project.locate(file_path, "read");
    const bytes = await readPlainFile(real);
    if (!bytes) throw notFound(file_path);
    const image = imageFrom(bytes);
    if (image) return { content: [image] };
    const text = decodeText(bytes)?.text;
    if (text === undefined) return textResult(`${file_path} is not text, or an image small enough to show.`, true);
    const page = numbered(text, Math.max(Math.floor(offset), 1), limit, maxBytes - NOTE_BYTES);
    return { ...textResult(page.text), seen: page.lines && fileReadOf(real, bytes, page.lines) };
  },
);

/** `lines` are those that are shown whole. */
function numbered(
  text: string,
  first: number,
  limit: number,
  maxBytes: number,
): Pick<FileRead, "lines"> & { text: string } {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  if (first > lines.length) return { text: `The file has ${lines.length} lines.` };
  const shown: string[] = [];
  let bytes = 0;
  let last = first - 1;
  for (const line of lines.slice(first - 1, limit >= 1 ? first - 1 + limit : undefined)) {
    const row = clip(`${first + shown.length}\t${line}`, maxBytes);
    bytes += Buffer.byteLength(row) + 1;
    if (bytes > maxBytes && shown.length > 0) break;
    shown.push(row);
    if (row === `${last + 1}\t${line}`) last++;
  }
  const next = first + shown.length;
  if (next <= lines.length) shown.push(`[The file has ${lines.length} lines. Read on with offset ${next}.]`);
  return { text: shown.join("\n"), lines: { first, last, of: lines.length } };
}

export const glob = lightTool(
  "Glob",
  "List the files that match a pattern, such as **/*.ts.",
  z.object({ pattern: z.string(), path: z.string().optional() }),
  ({ pattern, path }, scope) => searchIn(scope, path, pattern),
);

export const grep = lightTool(
  "Grep",
  "Find the lines that match a regular expression. glob narrows the files, and -i ignores case.",
  z.object({
    pattern: z.string(),
    path: z.string().optional(),
    glob: z.string().optional(),
    "-i": z.boolean().optional(),
  }),
  (input, scope) => searchIn(scope, input.path, input.glob, new RegExp(input.pattern, input["-i"] ? "i" : "")),
);

async function searchIn(
  { state, project, maxBytes, signal }: CallScope,
  path = ".",
  glob?: string,
  regex?: RegExp,
): Promise<ToolResult> {
  const start = await project.locate(path, "read");
  if (!(await stat(start).catch(() => undefined))) throw notFound(path);
  const hidden = await (await state.launch.currentRestrictions()).hiddenFiles();
  return textResult(
    await search({ cwd: project.cwd, closed: project.closed, hidden, start, glob, regex, maxBytes }, signal),
  );
}
