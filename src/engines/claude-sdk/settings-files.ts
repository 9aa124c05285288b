import { readFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { parse } from "jsonc-parser";
import { z } from "zod";
import { expandHome } from "../../config/home.ts";
import type { Environment } from "../../contracts/environment.ts";
import { TranscriptFiles } from "./transcript/files.ts";

export async function permissionList(
  file: string,
  name: "allow" | "ask" | "deny" | "additionalDirectories",
): Promise<string[]> {
  const bytes = await readFile(file).catch(() => undefined);
  const list: unknown = parse(new TextDecoder().decode(bytes))?.permissions?.[name];
  return z.array(z.string()).safeParse(list).data ?? [];
}

/**
 * The allow rules that a project has checked in. The SDK applies the rest of that file, but these only where its own
 * trust dialog was accepted, which is recorded in the user's Claude settings.
 */
export function checkedInAllowRules(cwd: string): Promise<string[]> {
  return permissionList(join(cwd, ".claude", "settings.json"), "allow");
}

const andAbove = (folder: string): string[] => [
  folder,
  ...(dirname(folder) === folder ? [] : andAbove(dirname(folder))),
];

/** The user's own, and a trusted project's with those of a repository that it is part of. Each has the folder that it is about. */
export function settingsFiles(cwd: string, env: Environment, trusted: boolean): { file: string; root: string }[] {
  const { configFolder } = new TranscriptFiles(env);
  const ofProject = [
    ...andAbove(cwd).map((root) => ({ file: join(root, ".claude", "settings.local.json"), root })),
    { file: join(cwd, ".claude", "settings.json"), root: cwd },
  ];
  return [{ file: join(configFolder, "settings.json"), root: configFolder }, ...(trusted ? ofProject : [])];
}

export async function denyRulesInSettings(cwd: string, env: Environment, trusted: boolean): Promise<string[]> {
  return (await Promise.all(settingsFiles(cwd, env, trusted).map(({ file }) => permissionList(file, "deny")))).flat();
}

/** The working folders that Claude settings may add. */
export async function foldersInSettings(cwd: string, env: Environment): Promise<string[]> {
  const files = settingsFiles(cwd, env, true).map(({ file }) => file);
  const folders = await Promise.all(files.map((file) => permissionList(file, "additionalDirectories")));
  return folders.flat().map((folder) => resolve(cwd, expandHome(folder, env)));
}
