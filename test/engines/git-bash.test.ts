import { expect, test } from "vitest";
import { withGitBash } from "../../src/engines/git-bash.ts";

const windows = (files: string[], registry = {}) => ({
  platform: "win32",
  exists: (path) => files.includes(path),
  queryInstallPath: async (key) => registry[key] ?? "",
});
const WSL = "C:\\Windows\\System32";

test.each([
  ["PATH", { Path: `${WSL};"D:\\My Git\\cmd"` }, ["D:\\My Git\\cmd\\git.exe"], "D:\\My Git"],
  ["PATH, from mingw64", { PATH: "D:\\Git\\mingw64\\bin" }, ["D:\\Git\\mingw64\\bin\\git.exe"], "D:\\Git"],
  ["the usual folder", { Path: WSL, PROGRAMFILES: "C:\\Program Files" }, [], "C:\\Program Files\\Git"],
  ["the user's folder", { Path: WSL, LOCALAPPDATA: "C:\\Users\\é\\L" }, [], "C:\\Users\\é\\L\\Programs\\Git"],
  ["the registry", { Path: WSL }, [], "E:\\Tools\\Git 2"],
])("Git Bash is found by %s, and goes first on the PATH", async (_, env, files, root) => {
  const registry = {
    "HKLM\\SOFTWARE\\GitForWindows": "\r\nHKEY\r\n    InstallPath    REG_SZ    E:\\Tools\\Git 2\r\n\r\n",
  };
  const machine = windows([...files, `${WSL}\\bash.exe`, `${root}\\bin\\bash.exe`], registry);
  const [[name, path]] = Object.entries(env);
  expect(await withGitBash(env, undefined, machine)).toEqual({
    ...env,
    [name]: `${root}\\bin;${path}`,
    CLAUDE_CODE_GIT_BASH_PATH: `${root}\\bin\\bash.exe`,
  });
});

test("the setting comes first, and a missing Git Bash says how to get it", async () => {
  expect(await withGitBash({}, "X:\\bash.exe", windows(["X:\\bash.exe"]))).toMatchObject({ PATH: "X:\\" });
  await expect(withGitBash({}, "X:\\bash.exe", windows([]))).rejects.toThrow("gitBashPath");
  await expect(withGitBash({ Path: WSL }, undefined, windows([`${WSL}\\bash.exe`]))).rejects.toThrow("winget install");
  expect(await withGitBash({ PATH: "/bin" }, undefined, { ...windows([]), platform: "linux" })).toEqual({
    PATH: "/bin",
  });
});
