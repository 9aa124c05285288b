import { readlink, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { RoundhouseError } from "../../../contracts/errors.ts";

/** What tools and shells read as they start, and run without asking. Each is matched against every part of a path. */
const RUNS_CODE =
  /^\.(git|gitconfig|gitmodules|githooks|husky|claude|claude\.json|mcp\.json|vscode|idea|devcontainer|envrc|npmrc|yarnrc(\.yml)?|ripgreprc|ssh|config|profile|bashrc|bash_(profile|login|logout|aliases)|zshrc|zshenv|zprofile|zlogin)[. ]*$/i;

/** Holds copies of what the user attached and the model could not take inline. */
export function attachmentFolder(home: string, sessionId: string): string {
  return join(home, "attachments", encodeURIComponent(sessionId));
}

export function contains(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

/** Where a path leads, also if its end does not exist yet or is a link to nothing. */
async function realTarget(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT" || dirname(path) === path) throw error;
    const folder = await realTarget(dirname(path));
    const link = await readlink(join(folder, basename(path))).catch(() => undefined);
    return link === undefined ? join(folder, basename(path)) : realTarget(resolve(folder, link));
  }
}

/** The part of the disk that the file tools may use. */
export class Project {
  private constructor(
    readonly cwd: string,
    private readonly folders: string[],
    /** Never reached, even from a project that holds them: the data folder, and every process's environment. */
    readonly closed: string[],
    private readonly attachments: string,
  ) {}

  static async open(
    { cwd, sessionId }: { cwd: string; sessionId: string },
    home: string,
    additionalDirectories: readonly string[] = [],
  ): Promise<Project> {
    const data = await realpath(home);
    const folders = await Promise.all([cwd, ...additionalDirectories].map((each) => realTarget(resolve(cwd, each))));
    return new Project(cwd, folders, [data, "/proc"], attachmentFolder(data, sessionId));
  }

  /** The real path of a file or folder that may be used. */
  async locate(path: string, use: "read" | "write"): Promise<string> {
    const outside = new RoundhouseError("forbidden", `${path} is outside the project folder`, {
      remedy: `Use a path within ${this.cwd}.`,
    });
    if (/^~([\\/]|$)/.test(path)) throw outside;
    const real = await realTarget(resolve(this.cwd, path));
    if (use === "read" && contains(this.attachments, real)) return real;
    if (this.closed.some((folder) => contains(folder, real))) {
      throw new RoundhouseError("forbidden", `${path} is in a folder that holds keys, which no tool may use`);
    }
    if (!this.folders.some((folder) => contains(folder, real))) throw outside;
    return real;
  }

  /** Whether a write could make some program run code, judged by the path as given and by where it leads. */
  runsCode(path: string, real: string): boolean {
    const parts = [resolve(this.cwd, path), real].flatMap((each) => relative(this.cwd, each).split(sep));
    return parts.some((part) => RUNS_CODE.test(part));
  }
}
