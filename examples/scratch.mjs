// What the examples have in place of a real provider and a real project.
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startScriptedProvider } from "roundhouse-agent/testing";

/** A project, a data folder and an environment that leaves your own Claude Code files alone. Removed at exit. */
export function scratchFolders() {
  const root = mkdtempSync(join(tmpdir(), "roundhouse-example-"));
  process.on("exit", () => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
  const cwd = join(root, "project");
  mkdirSync(cwd);
  const { PATH, SystemRoot } = process.env;
  return { cwd, home: join(root, "data"), env: { PATH, SystemRoot, HOME: root, USERPROFILE: root, TMPDIR: root } };
}

/** A model named `example/scripted` that gives these replies in order, and the config that leads to it. */
export async function scriptedModel(script) {
  const provider = await startScriptedProvider({ script });
  const example = {
    format: "openai-chat",
    baseUrl: provider.baseUrl("openai-chat"),
    apiKey: "made-up-key",
    models: { scripted: { contextWindow: 200_000 } },
  };
  return { config: { providers: { example }, agentDefaults: { model: "example/scripted" } }, close: provider.close };
}
