import { constants, existsSync } from "node:fs";
import { access, mkdir, open, stat, writeFile } from "node:fs/promises";
import { dirname, extname, join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { RoundhouseError, toErrorInfo } from "../../contracts/errors.ts";
import type { FileAccess } from "./toolkit.ts";

/** The real path of a regular file that the session may read. A folder could hold files that it may not. */
export async function existingFile(files: FileAccess, path: string, maxMegabytes = Infinity): Promise<string> {
  const real = await files.forReading(path);
  const info = await stat(real).catch(() => undefined);
  if (!info?.isFile()) throw new RoundhouseError("not_found", `${real} ${info ? "is not a file" : "does not exist"}`);
  if (info.size <= maxMegabytes * 2 ** 20) return real;
  throw new RoundhouseError("too_large", `${real} is over the limit of ${maxMegabytes} MB`, {
    remedy: "Compress or split it.",
  });
}

/** The file that `path` means. A folder gets `stem` as its file's name, and `extension` (with its dot) is added if it is missing. */
export function fileNamed(cwd: string, path: string, stem: string, extension: string): string {
  const isFolder = /(^|[\\/])(\.{0,2}|~)$/.test(path) || existsSync(`${resolve(cwd, path)}/.`);
  const file = isFolder ? join(path, stem) : path;
  return extname(file).toLowerCase() === extension ? file : file + extension;
}

function* numbered(path: string): Generator<string, never> {
  const extension = extname(path);
  yield path;
  for (let n = 2; ; n++) yield `${path.slice(0, path.length - extension.length)}-${n}${extension}`;
}

/** Asks to write the first of `a.png`, `a-2.png` and so on that is free, and makes its folder. */
export async function freePath(files: FileAccess, cwd: string, wanted: string): Promise<string> {
  for (const names = numbered(wanted); ; ) {
    const name = names.next().value;
    if (existsSync(resolve(cwd, name))) continue;
    const real = await files.forWriting(name);
    if (existsSync(real)) continue;
    try {
      await mkdir(dirname(real), { recursive: true });
      await access(dirname(real), constants.W_OK);
      await stat(real).catch((error: NodeJS.ErrnoException) => error.code === "ENOENT" || Promise.reject(error));
      return real;
    } catch (cause) {
      const problem = `Cannot write ${real}: ${toErrorInfo(cause).message}`;
      throw new RoundhouseError("storage", problem, { remedy: "Give another path.", cause });
    }
  }
}

/** Never overwrites: if the name has been taken since `freePath` gave it, the file gets the next number. */
export async function writeNewFile(path: string, content: Uint8Array | Readable): Promise<string> {
  for (const names = numbered(path); ; ) {
    const name = names.next().value;
    const file = await open(name, "wx").catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EEXIST") throw error;
    });
    if (!file) continue;
    await writeFile(file, content).finally(() => file.close());
    return name;
  }
}
