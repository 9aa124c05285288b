import { z } from "zod";
import { RoundhouseError } from "../../../contracts/errors.ts";
import { runsCode } from "../../../tools/files/paths.ts";
import { textResult } from "../../../tools/provider.ts";
import { fileReadOf, unseenIn } from "../files/file-reads.ts";
import { decodeText, readPlainFile, replaceContents, withLineEndingsOf } from "../files/text-file.ts";
import { notFound } from "./read.ts";
import { type CallResult, type CallScope, lightTool } from "./tool.ts";

export const write = lightTool(
  "Write",
  "Create a file, or replace all of it.",
  z.object({ file_path: z.string(), content: z.string() }),
  ({ file_path, content }, scope) =>
    changeFile(scope, file_path, (bytes, real) => {
      const file = bytes && decodeText(bytes);
      const after = file?.encode(withLineEndingsOf(file.text, content.replace(/^\uFEFF/, ""))) ?? Buffer.from(content);
      const unseen = bytes && !bytes.equals(after) && unseenIn(scope.seen, real, bytes);
      if (unseen) throw unseen;
      return after;
    }),
);

export const edit = lightTool(
  "Edit",
  "Replace exact text in a file. old_string must occur once, unless replace_all is set. Leave out line numbers.",
  z.object({
    file_path: z.string(),
    old_string: z.string(),
    new_string: z.string(),
    replace_all: z.boolean().optional(),
  }),
  ({ file_path, old_string, new_string, replace_all = false }, scope) =>
    changeFile(scope, file_path, (bytes) => {
      if (!bytes) throw notFound(file_path);
      const file = decodeText(bytes);
      if (!file) throw new RoundhouseError("invalid_input", `${file_path} is not text`);
      return file.encode(replaced(file.text, old_string, new_string, replace_all));
    }),
);

/** Matches whatever the line endings are, and leaves those of the other lines as they were. */
function replaced(text: string, old: string, replacement: string, all: boolean): string {
  const target = old.replaceAll("\r\n", "\n");
  const between = target ? text.replaceAll("\r\n", "\n").split(target) : [];
  if (between.length < 2) {
    const remedy = "Read the file, and copy the text exactly.";
    throw new RoundhouseError("invalid_input", "old_string is not in the file", { remedy });
  }
  if (between.length > 2 && !all) {
    const remedy = "Add the lines around the one that you mean, or set replace_all.";
    throw new RoundhouseError("invalid_input", `old_string occurs ${between.length - 1} times`, { remedy });
  }
  let at = 0;
  const pass = (characters: number): string => {
    const from = at;
    for (let count = 0; count < characters; count++) at += text.startsWith("\r\n", at) ? 2 : 1;
    return text.slice(from, at);
  };
  const kept = between.map(({ length }) => {
    const part = pass(length);
    pass(target.length);
    return part;
  });
  return kept.join(withLineEndingsOf(text, replacement));
}

async function changeFile(
  scope: CallScope,
  path: string,
  change: (before: Buffer | undefined, real: string) => Buffer,
): Promise<CallResult> {
  const { state, project, signal } = scope;
  if (path.endsWith("/")) {
    throw new RoundhouseError("invalid_input", `${path} names a folder`, {
      remedy: "Write a file in it, which makes it.",
    });
  }
  const real = await project.locate(path, "write");
  // Nobody is asked about a change that cannot be made.
  change(await readPlainFile(real), real);
  const mode = state.launch.context.permissionMode();
  if (runsCode(project.cwd, path, real)) await scope.authorize("Programs run what this file holds without asking.");
  else if (mode === "plan") await scope.authorize("The session is in plan mode.");
  else if (mode !== "acceptEdits" && !scope.preApproved) await scope.authorize();

  // The file, or a link on the way to it, may have changed while the user decided.
  if ((await project.locate(path, "write")) !== real) {
    throw new RoundhouseError("conflict", `${path} now leads to another file, so nothing was written`);
  }
  const changed = await state.launch.context.watchFile(real);
  const before = await readPlainFile(real);
  const after = change(before, real);
  signal.throwIfAborted();
  await replaceContents(real, after);
  await changed(scope.toolUseId);
  const isKnown = !before || !unseenIn(scope.seen, real, before);
  return {
    ...textResult(`${before ? "Updated" : "Created"} ${path}.`),
    seen: isKnown ? fileReadOf(real, after) : undefined,
  };
}
