import { z } from "zod";
import { RoundhouseError } from "../../../contracts/errors.ts";
import { runsCode } from "../../../tools/files/paths.ts";
import { textResult } from "../../../tools/provider.ts";
import { type Edit, fitEdit, whitespaceRepair } from "../../edits/fit-edit.ts";
import { NOT_IN_FILE, replaced } from "../../edits/replace.ts";
import { decodeText, readPlainFile, replaceContents, type TextFile, withLineEndingsOf } from "../../text-file.ts";
import { fileReadOf, unseenIn } from "../files/file-reads.ts";
import { notFound } from "./read.ts";
import { type CallResult, type CallScope, lightTool } from "./tool.ts";

const CORRECTED = "old_string differed from the file in white space, so the edit was made in the file's own style.";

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
  async ({ file_path, replace_all = false, ...given }, scope) => {
    const textOf = (bytes: Buffer | undefined): TextFile => {
      if (!bytes) throw notFound(file_path);
      const file = decodeText(bytes);
      if (!file) throw new RoundhouseError("invalid_input", `${file_path} is not text`);
      return file;
    };
    const { text } = textOf(await readPlainFile(await locateFile(scope, file_path)));
    const corrected = correction(scope, text, given);
    const { old_string, new_string } = corrected ?? given;
    // The user is asked about the corrected edit, and only that is made, whatever becomes of the file meanwhile.
    const authorize: CallScope["authorize"] = (reason) => scope.authorize(reason, corrected);
    const result = await changeFile({ ...scope, authorize }, file_path, (bytes) => {
      const file = textOf(bytes);
      return file.encode(replaced(file.text, old_string, new_string, replace_all));
    });
    return corrected ? { ...result, content: [...result.content, { type: "text", text: CORRECTED }] } : result;
  },
);

/** The edit in the file's own white space, where only that differs. Throws the true text where that is not certain. */
function correction({ state }: CallScope, text: string, given: Edit): Edit | undefined {
  const isExact = text.replaceAll("\r\n", "\n").includes(given.old_string.replaceAll("\r\n", "\n"));
  const fit = isExact ? undefined : fitEdit(text, given);
  if (!fit) return undefined;
  state.route.noteRepair(whitespaceRepair(given, fit.edit ? "repaired" : "told"));
  if (!fit.edit) throw new RoundhouseError("invalid_input", NOT_IN_FILE, { remedy: fit.advice });
  return fit.edit;
}

async function locateFile({ project }: CallScope, path: string): Promise<string> {
  if (!path.endsWith("/")) return project.locate(path, "write");
  throw new RoundhouseError("invalid_input", `${path} names a folder`, {
    remedy: "Write a file in it, which makes it.",
  });
}

async function changeFile(
  scope: CallScope,
  path: string,
  change: (before: Buffer | undefined, real: string) => Buffer,
): Promise<CallResult> {
  const { state, project, signal } = scope;
  const real = await locateFile(scope, path);
  // Nobody is asked about a change that cannot be made.
  change(await readPlainFile(real), real);
  const mode = state.launch.context.permissionMode();
  if (runsCode(project.cwd, path, real)) await scope.authorize("Programs run what this file holds without asking.");
  else if (mode === "plan") await scope.authorize("The session is in plan mode.");
  else if (scope.mustAsk || (mode !== "acceptEdits" && !scope.preApproved)) await scope.authorize();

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
