import { RoundhouseError } from "../../contracts/errors.ts";
import { withLineEndingsOf } from "../text-file.ts";

export const NOT_IN_FILE = "old_string is not in the file";

/** Matches whatever the line endings are, and leaves those of the other lines as they were. */
export function replaced(text: string, old: string, replacement: string, all: boolean): string {
  const target = old.replaceAll("\r\n", "\n");
  const between = target ? text.replaceAll("\r\n", "\n").split(target) : [];
  if (between.length < 2) {
    const remedy = "Read the file, and copy the text exactly.";
    throw new RoundhouseError("invalid_input", NOT_IN_FILE, { remedy });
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
