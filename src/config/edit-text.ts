import { applyEdits, createScanner, findNodeAtLocation, modify, type Node, parseTree } from "jsonc-parser";
import type { ConfigChange } from "../contracts/config.ts";
import { RoundhouseError } from "../contracts/errors.ts";
import { editList } from "./edit-list.ts";
import { fieldName } from "./validate.ts";

/** Applies changes to JSON with comments. Every comment outside a replaced or removed value stays where it was. */
export function editText(text: string, changes: readonly ConfigChange[]): string {
  const mark = text.startsWith("\uFEFF") ? "\uFEFF" : "";
  return mark + changes.reduce(applyChange, text.slice(mark.length));
}

function applyChange(text: string, { path, value }: ConfigChange): string {
  const eol = text.includes("\r\n") ? "\r\n" : "\n";
  const tree = parseTree(text);
  if (!tree) return applyChange(`${text}${text.trim() && eol}{}${eol}`, { path, value });
  const node = findNodeAtLocation(tree, [...path]);
  if (value === undefined) return node ? remove(text, node.parent?.type === "property" ? node.parent : node) : text;
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const list = node?.type === "array" && Array.isArray(value) && editList(text, node, value, eol, indent);
  if (list) return list;
  try {
    const edits = modify(text, [...path], value, {
      formattingOptions: { eol, insertSpaces: indent[0] === " ", tabSize: indent.length },
      // After the last field, the new one would come between that field and its comment.
      getInsertionIndex: (names) => (endsInComment(text, tree, path) ? 0 : names.length),
    });
    return applyEdits(text, edits);
  } catch (cause) {
    throw new RoundhouseError("invalid_input", `The config has no place for ${fieldName(path)}`, { cause });
  }
}

/** Whether a comment follows the last field of the innermost object on `path` that is written. */
function endsInComment(text: string, tree: Node, path: ConfigChange["path"]): boolean {
  const parent = findNodeAtLocation(tree, [...path]);
  if (!parent) return endsInComment(text, tree, path.slice(0, -1));
  const last = parent.children?.at(-1);
  return last !== undefined && /^[ \t,]*\/[/*]/.test(text.slice(last.offset + last.length));
}

/** The library's own removal also takes the comments between a field and its neighbours. */
function remove(text: string, node: Node): string {
  const end = node.offset + node.length;
  const previous = node.parent?.children?.findLast(({ offset }) => offset < node.offset);
  const after = commaAt(text, end);
  if (after !== undefined) return cut(cut(text, after, after + 1), node.offset, end);
  const before = previous && commaAt(text, previous.offset + previous.length);
  const rest = cut(text, node.offset, end);
  return before === undefined ? rest : cut(rest, before, before + 1);
}

function commaAt(text: string, offset: number): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset);
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/** Takes a range out, and its line too if nothing else is on it. */
function cut(text: string, start: number, end: number): string {
  const lineStart = text.lastIndexOf("\n", start) + 1;
  const tail = /^[ \t]*\r?\n/.exec(text.slice(end));
  if (tail && text.slice(lineStart, start).trim() === "")
    return text.slice(0, lineStart) + text.slice(end + tail[0].length);
  return text.slice(0, start) + text.slice(end);
}
