import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { onTestFinished, vi } from "vitest";

export function writeFiles(folder: string, files: Record<string, string>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** A folder that is removed when the test ends. */
export function tempFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "roundhouse-test-")));
  // The agent of a killed host goes on writing there for a moment.
  onTestFinished(() => vi.waitFor(() => rmSync(folder, { recursive: true, force: true }), { timeout: 30_000 }));
  return folder;
}

/** A user's machine in a temporary folder, with an environment built from nothing. */
export function createSandbox(variables: Record<string, string> = {}) {
  const root = tempFolder();
  const userHome = join(root, "home");
  const home = join(userHome, ".roundhouse");
  const project = join(root, "project");
  const temp = join(root, "tmp");
  for (const folder of [userHome, project, temp]) mkdirSync(folder);
  const env = {
    PATH: [dirname(process.execPath), "/usr/local/bin", "/usr/bin", "/bin"].join(delimiter),
    HOME: userHome,
    TMPDIR: temp,
    SHELL: "/bin/bash",
    LANG: "C.UTF-8",
    ...variables,
  };
  const writeConfig = (config: object) => writeFiles(home, { "config.json": JSON.stringify(config, null, 2) });
  return { root, userHome, home, project, env, writeConfig };
}

export type Sandbox = ReturnType<typeof createSandbox>;
