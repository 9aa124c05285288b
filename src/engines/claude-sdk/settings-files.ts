import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { parse } from "jsonc-parser";
import { z } from "zod";
import type { Environment } from "../../contracts/environment.ts";
import { TranscriptFiles } from "./transcript/files.ts";

async function permissionList(file: string, name: "allow" | "additionalDirectories"): Promise<string[]> {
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

/** The working folders that Claude settings may add, also those of a repository that the project is part of. */
export async function foldersInSettings(cwd: string, env: Environment): Promise<string[]> {
  const files = [
    join(new TranscriptFiles(env).configFolder, "settings.json"),
    ...andAbove(cwd).map((folder) => join(folder, ".claude", "settings.local.json")),
    join(cwd, ".claude", "settings.json"),
  ];
  const folders = await Promise.all(files.map((file) => permissionList(file, "additionalDirectories")));
  const userHome = env.HOME ?? env.USERPROFILE ?? homedir();
  return folders.flat().map((folder) =>
    resolve(
      cwd,
      folder.replace(/^~(?=$|[\\/])/, () => userHome),
    ),
  );
}
