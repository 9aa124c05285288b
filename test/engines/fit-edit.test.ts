import { expect, test } from "vitest";
import { fitEdit } from "../../src/engines/edits/fit-edit.ts";

function edited(text: string, old_string: string, new_string: string) {
  const edit = fitEdit(text, { old_string, new_string })?.edit;
  return edit && text.replaceAll("\r\n", "\n").replace(edit.old_string, () => edit.new_string);
}

const GO = "func a() {\n\tif x {\n\t\ty()\n\t}\n}\n";
const PYTHON = "class A:\n    def f(self):\n        if x:\n            y()\n        return 1\n";

test.for([
  ["spaces for tabs", GO, "    if x {\n        y()", "    if z {\n        w()", GO.replace("x", "z").replace("y", "w")],
  [
    "a new level",
    GO,
    "        y()",
    "        for {\n            y()\n        }",
    GO.replace("y()", "for {\n\t\t\ty()\n\t\t}"),
  ],
  [
    "two spaces for a tab",
    GO,
    "  if x {\n    y()",
    "  if x {\n    z()\n  }\n  if w {",
    GO.replace("y()", "z()\n\t}\n\tif w {"),
  ],
  ["tabs for spaces", PYTHON, "\t\treturn 1", "\t\treturn 2\n\nB = A", PYTHON.replace("1", "2\n\nB = A")],
  [
    "a copy begun at the first word",
    GO,
    "if x {\n        y()\n    }",
    "if x {\n        z()\n    }",
    GO.replace("y", "z"),
  ],
  ["a copy begun within a line", GO, "x {\n        y()", "z {\n        y()", GO.replace("x", "z")],
  [
    "a block moved to the margin",
    PYTHON,
    "if x:\n    y()\nreturn 1",
    "if x:\n    y()\nz()\nreturn 2",
    PYTHON.replace("return 1", "z()\n        return 2"),
  ],
  [
    "a block one level too deep",
    PYTHON,
    "                y()\n            return 1",
    "                y()\n                z()\n            return 1",
    PYTHON.replace("y()", "y()\n            z()"),
  ],
  [
    "half the width",
    PYTHON,
    "    if x:\n      y()",
    "    if x:\n      if w:\n        y()",
    PYTHON.replace("y()", "if w:\n                y()"),
  ],
  ["a deleted line", GO, "        y()\n", "", GO.replace("\t\ty()\n", "")],
  ["a recipe", "all:\n\tcc a.c\n", "all:\n    cc a.c", "all:\n    cc b.c\n    strip b", "all:\n\tcc b.c\n\tstrip b\n"],
  [
    "a comment's margin",
    GO,
    "    if x {",
    "    /*\n     * Why.\n     */\n    if z {",
    GO.replace("if x", "/*\n\t * Why.\n\t */\n\tif z"),
  ],
  ["trailing space in the file", "one  \n \ntwo\nthree\n", "one\n\ntwo\n", "one\n\n2\n", "one  \n \n2\nthree\n"],
  ["trailing space in the edit", "one\ntwo\n", "one \ntwo", "one \n2", "one\n2\n"],
  [
    "a file with Windows line ends",
    GO.replaceAll("\n", "\r\n"),
    "    if x {\n        y()",
    "    if x {\n        z()",
    GO.replace("y", "z"),
  ],
  ["an edit with Windows line ends", "a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n"],
  ["a last line with no end", "a\nb", "b\n", "c\n", "a\nc"],
  ["a longer name nearby", "{\n\tmax = 1\n\tx = 1\n}", "    x = 1", "    x = 2", "{\n\tmax = 1\n\tx = 2\n}"],
])("repairs %s", ([, text, old, replacement, expected]) => {
  expect(edited(text, old, replacement)).toBe(expected);
});

test.for([
  [
    "another nesting",
    PYTHON,
    "        if x:\n            y()\n            return 1",
    "        if x:\n            y()\n            return 2",
  ],
  ["a line that leaves a block of mistaken depth", PYTHON, "    if x:\n        y()", "    if x:\n        y()\nz()"],
  ["a line that may be a sibling or at the margin", PYTHON, "if x:\n    y()", "if x:\n    y()\nz()"],
  ["an edit of indentation itself", GO, "    y()", "        y()"],
  ["an edit that is already made", GO, "    if x {", "    if x {\n        y()"],
  ["two places", "a:\n\tx()\nb:\n\t\tx()\n", "    x()", "    y()"],
  ["space within a line", 'say("a  b")\n', 'say("a b")', 'say("a c")'],
  ["a blank line left out", "a\n\nb\n", "a\nb", "a\nc"],
  ["an indented copy from within a line", "if x: y()\n", "    y()", "    z()"],
  ["part of the next line's indentation", GO, "    if x {\n    ", "    if z {\n    "],
  ["a new line between levels", GO, "    if x {\n        y()", "    if x {\n      z()"],
])("does not guess at %s", ([, text, old_string, new_string]) => {
  expect(fitEdit(text, { old_string, new_string })).toEqual({ advice: expect.stringContaining("other white space") });
});

test("shows the true lines, and nothing else of the file", () => {
  const { advice } = fitEdit("a:\n\tx() # secret\nb:\n\t\tx()\n", { old_string: "    x()", new_string: "" });
  expect(advice).toContain("in 2 places");
  expect(advice).toContain("From line 2, indented with tabs:\n\tx()\n\nFrom line 4, indented with tabs:\n\t\tx()");
  expect(advice).not.toContain("secret");
});

test.for(["    if y {", "", " \n", "\t\ty()"])("leaves %j alone", (old_string) => {
  expect(fitEdit(GO, { old_string, new_string: "z" })).toBeUndefined();
});

test("a repair of a random program is the edit that was meant, in any style and at any depth", () => {
  let seed = 7;
  const below = (limit: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % limit;
  };
  const units = ["\t", "  ", "    "];
  const block = (name: string, count: number, level: number) =>
    Array.from({ length: count }, (_, at) => {
      if (at > 0) level = Math.max(level + 1 - below(3), 0);
      return { level, text: `${name}${at}()` };
    });
  const print = (lines, unit: string, shift = 0) =>
    lines.map(({ level, text }) => unit.repeat(level + shift) + text).join("\n");
  let repaired = 0;
  for (let round = 0; round < 3000; round++) {
    const lines = [{ level: 0, text: "top:" }, ...block("old", 10, 1)];
    const [from, count] = [1 + below(7), 1 + below(3)];
    const [old, added] = [lines.slice(from, from + count), block("new", 1 + below(4), lines[from].level)];
    const [fileUnit, unit] = [units[below(3)], units[below(3)]];
    const least = Math.min(...[...old, ...added].map(({ level }) => level));
    const shift = unit === fileUnit ? below(least + 2) - least : 0;
    const result = edited(print(lines, fileUnit), print(old, unit, shift), print(added, unit, shift));
    if (result === undefined) continue;
    expect(result).toBe(print(lines.toSpliced(from, count, ...added), fileUnit));
    repaired++;
  }
  expect(repaired).toBeGreaterThan(1200);
});
