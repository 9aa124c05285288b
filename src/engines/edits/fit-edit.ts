import type { Repair } from "../../contracts/repairs.ts";
import { clip } from "../clip.ts";
import { type IndentPair, indentOf, indentUnit, isBlank, reindent } from "./indentation.ts";
import { looseMatches, type Span } from "./loose-match.ts";

export interface Edit {
  old_string: string;
  new_string: string;
}

export interface EditFit {
  /** The same edit in the file's own white space, with `\n` line ends. Absent unless it is certain. */
  edit?: Edit;
  /** For the model, where the edit is not made: the file's true text. */
  advice: string;
}

const MOST_SHOWN = 3;
const SHOWN_BYTES = 4000;

/** For an edit whose `old_string` is not in the file. Undefined where more than white space differs. */
export function fitEdit(fileText: string, given: Edit): EditFit | undefined {
  const unix = (text: string): string => text.replaceAll("\r\n", "\n");
  const text = unix(fileText);
  const edit = { old_string: unix(given.old_string), new_string: unix(given.new_string) };
  if (text.includes(given.old_string)) return undefined;
  const matches = looseMatches(text, edit.old_string);
  const [match] = matches;
  if (!match) return undefined;
  const advice = adviceFor(text, matches);
  if (occursOnce(text, edit.old_string)) return { edit, advice };
  const fitted = matches.length === 1 && !mayBeDone(text, edit) ? restyle(text, match, edit) : undefined;
  return fitted && occursOnce(text, fitted.old_string) ? { edit: fitted, advice } : { advice };
}

/** The ledger's record of such an edit. */
export function whitespaceRepair({ old_string }: Edit, action: Repair["action"]): Repair {
  return { kind: "edit_whitespace", action, sent: clip(old_string, SHOWN_BYTES) };
}

function occursOnce(text: string, part: string): boolean {
  const at = text.indexOf(part);
  return at >= 0 && !text.includes(part, at + 1);
}

/** An edit that only adds text or changes white space still matches once it is made, and must not be made twice. */
function mayBeDone(text: string, { old_string, new_string }: Edit): boolean {
  const [file = "", before = "", after = ""] = [text, old_string, new_string].map((each) => each.replace(/\s+/g, ""));
  return after.includes(before) && file.includes(after);
}

/** What stands before `at` on its line. */
function lineBefore(text: string, at: number): string {
  return text.slice(at === 0 ? 0 : text.lastIndexOf("\n", at - 1) + 1, at);
}

/** The file's own text for each of the edit's old lines, if they differ only at their ends. */
function actualLines(text: string, { start, end }: Span, written: string[]): string[] | undefined {
  const [first = "", last = ""] = [written[0], written.at(-1)];
  const before = text.slice(0, start).split("\n");
  const after = text.slice(end).split("\n");
  const blanksAbove = written.findIndex((line) => !isBlank(line));
  const blanksBelow = written.length - 1 - written.findLastIndex((line) => !isBlank(line));
  const lead = before.slice(-1 - blanksAbove);
  const tail = after.slice(0, 1 + blanksBelow);
  // An edit may start and end within a line.
  if (blanksAbove > 0 ? first === "" : !isBlank(lead[0] ?? "") && indentOf(first) === "") lead[0] = "";
  if (last === last.trimEnd()) tail[tail.length - 1] = "";
  const actual = `${lead.join("\n")}${text.slice(start, end)}${tail.join("\n")}`.split("\n");
  const isSame = actual.length === written.length && actual.every((line, at) => line.trim() === written[at]?.trim());
  return isSame ? actual : undefined;
}

function restyle(text: string, match: Span, { old_string, new_string }: Edit): Edit | undefined {
  if (match.end === text.length && [old_string, new_string].every((each) => each.endsWith("\n"))) {
    return restyle(text, match, { old_string: old_string.slice(0, -1), new_string: new_string.slice(0, -1) });
  }
  const written = old_string.split("\n");
  const replacement = new_string.split("\n");
  const actual = actualLines(text, match, written);
  // White space after the last line break is some part of the next line's indentation.
  const endsInIndent = [written, replacement].some((lines) => /^\s+$/.test(lines.at(-1) ?? ""));
  if (!actual || endsInIndent) return undefined;

  const pairs = written.flatMap((line, at): IndentPair[] =>
    isBlank(line) ? [] : [[indentOf(line), indentOf(actual[at] ?? "")]],
  );
  const unit = indentUnit(text.split("\n"));
  const before = lineBefore(text, match.start);
  const above = indentOf(before);
  const lines = withActualEnds(replacement, written, actual);
  const [first = "", ...rest] = lines;
  const results = isBlank(before) ? reindent(lines, pairs, unit, above) : [];
  // With no indentation on its first line, the model may have begun its copy at that line's first word.
  if (/^\S/.test(old_string) && (!isBlank(before) || /^\S/.test(first))) {
    const opening = indentOf(actual[0] ?? "") + first;
    results.push(...reindent(rest, pairs.slice(1), unit, above).map((others) => [opening, ...others]));
  }
  const [only, ...others] = new Set(results.map((result) => result.join("\n")));
  return only === undefined || others.length > 0 ? undefined : { old_string: actual.join("\n"), new_string: only };
}

/** A line that the edit repeats keeps the trailing space that the file gives it. */
function withActualEnds(replacement: string[], written: string[], actual: string[]): string[] {
  const ends = new Map<string, string[]>();
  for (let at = written.length - 1; at >= 0; at--) {
    const [line = "", real = ""] = [written[at], actual[at]];
    const known = ends.get(line) ?? [];
    known.push(real.slice(real.trimEnd().length));
    ends.set(line, known);
  }
  return replacement.map((line, at) => {
    // After the last line break there is no line to keep.
    const end = line === "" && at === replacement.length - 1 ? undefined : ends.get(line)?.pop();
    return end === undefined ? line : line.trimEnd() + end;
  });
}

/** Shows only what the model has itself written, so that it learns nothing of a file but its white space. */
function adviceFor(text: string, matches: Span[]): string {
  const shown = matches.slice(0, MOST_SHOWN).map(({ start, end }) => {
    const before = lineBefore(text, start);
    const lines = (isBlank(before) ? before : "") + text.slice(start, end);
    const marks = [/^\t/m.test(lines) && ", indented with tabs", /[ \t]$/m.test(lines) && ", with trailing space"];
    const number = text.slice(0, start).split("\n").length;
    return `From line ${number}${marks.filter(Boolean).join("")}:\n${clip(lines, SHOWN_BYTES)}`;
  });
  const places = matches.length > 1 ? ` in ${matches.length} places. Add the lines around the one that you mean` : "";
  const opening = `The file has that text with other white space${places}. Copy it exactly, and indent new_string to match.`;
  return [opening, ...shown].join("\n\n");
}
