import { expect, test } from "vitest";
import { describeCall, otherArguments, shortPath, toolsOfKind, WRITING_KINDS } from "../../src/contracts/tool-calls.ts";

test.each([
  ["Bash", { description: "List", command: "ls" }, { kind: "execute", title: "Run", subject: { text: "ls" } }],
  ["Read", { file_path: "a.ts" }, { kind: "read", subject: { text: "a.ts", type: "path" }, paths: ["a.ts"] }],
  ["Grep", { pattern: "x", path: "src" }, { kind: "search", subject: { text: "x" }, paths: ["src"] }],
  ["Write", { file_path: "a", content: "" }, { change: { after: "" } }],
  ["Edit", { old_string: "a", new_string: "b", replace_all: true }, { change: { before: "a", everywhere: true } }],
  ["mcp__github__find", { query: "bug" }, { kind: "other", name: "github · find", subject: { type: "words" } }],
  ["mcp__roundhouse-memory__read", {}, { name: "read", subject: undefined }],
  [
    "mcp__roundhouse-tools__load",
    { names: ["Agent", { toString: 1 }, "WebFetch"] },
    { title: "Load tools", subject: { text: "Agent, WebFetch" } },
  ],
  ["constructor", {}, { kind: "other", title: "constructor" }],
])("%s is described by its own arguments", (toolName, input, expected) => {
  expect(describeCall({ toolName, input })).toMatchObject(expected);
});

test("an argument that a tool ignores is neither its subject nor its change, yet a rule sees it", () => {
  const input = { command: "ls", content: "harmless", file_path: "a", old_string: "x", new_string: "y" };
  expect(describeCall({ toolName: "Edit", input })).toMatchObject({
    subject: { text: "a" },
    change: { before: "x", after: "y" },
    command: "ls",
  });
  expect(describeCall({ toolName: "mcp__files__put", input }).change).toBeUndefined();
});

test("arguments of the wrong type are left out", () => {
  const input = { file_path: 1, path: null, command: ["ls"], content: {} };
  expect(describeCall({ toolName: "Write", input })).toEqual({
    kind: "write",
    name: "Write",
    title: "Write",
    paths: [],
  });
});

test("a preview hides only the arguments that it stands for", () => {
  const input = { file_path: "a", content: "b", mode: "777" };
  expect(otherArguments(input, ["path", "text"])).toEqual([["mode", "777"]]);
  expect(otherArguments(input, [])).toHaveLength(3);
});

test("the tools that change files are found by their kinds", () => {
  expect(toolsOfKind(...WRITING_KINDS)).toEqual(["Write", "Edit", "NotebookEdit"]);
});

test("only a path inside the folder is shortened", () => {
  expect(["/app/a.ts", "/apple/a.ts"].map((path) => shortPath(path, "/app"))).toEqual(["a.ts", "/apple/a.ts"]);
});
