import { readlink, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { RoundhouseError } from "../../contracts/errors.ts";

const MAX_LINKS = 40;

export function contains(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** Where an absolute path leads, through every symlink, even if the file or a link's target does not exist yet. */
export async function realTarget(path: string, links = 0): Promise<string> {
  const real = await realpath(path).catch(() => undefined);
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const folder = await realTarget(dirname(path), links);
  const target = await readlink(path).catch(() => undefined);
  if (target === undefined) return join(folder, basename(path));
  if (links >= MAX_LINKS) throw new RoundhouseError("invalid_input", `${path} is a loop of symbolic links`);
  return realTarget(resolve(folder, target), links + 1);
}
