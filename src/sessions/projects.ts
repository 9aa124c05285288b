import { readdir, realpath, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { expandHome } from "../config/home.ts";
import type { CommandOutput } from "../contracts/commands/index.ts";
import type { Environment } from "../contracts/environment.ts";
import { RoundhouseError, toErrorInfo } from "../contracts/errors.ts";
import type { EngineName, SlashCommand } from "../contracts/sessions.ts";
import type { EngineDispatcher } from "../engines/dispatcher.ts";
import { search } from "../engines/light/files/search.ts";
import type { TrustTable } from "../store/store.ts";
import { projectFolder } from "./folders.ts";

type Deps = { trust: TrustTable; engines: EngineDispatcher; home: string; env: Environment };

const FILE_LIST_BYTES = 2_000_000;
/** The lines of a search's answer that name no file. */
const REMARK = /^(\[.*\.\]|Nothing matches\.)$/;

/** What a person needs to know of a folder to start work in it. */
export class Projects {
  readonly #deps: Deps;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** Takes a path as people paste it: in quotes, with spaces around it, or starting with `~`. */
  async browse(path = "."): Promise<CommandOutput<"project:browse">> {
    const tidied = expandHome(path.trim().replace(/^(["'])(.*)\1$/, "$2"), this.#deps.env);
    const folder = await projectFolder(path).catch(() => projectFolder(tidied));
    const entries = await readdir(folder, { withFileTypes: true }).catch((cause: unknown) => {
      throw new RoundhouseError("forbidden", `Cannot list ${folder}: ${toErrorInfo(cause).message}`, { cause });
    });
    const folders: { name: string; path: string }[] = [];
    for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
      const inside = join(folder, entry.name);
      const target = entry.isSymbolicLink() ? await stat(inside).catch(() => undefined) : entry;
      if (target?.isDirectory()) folders.push({ name: entry.name, path: inside });
    }
    folders.sort((a, b) => a.name.localeCompare(b.name));
    const parent = dirname(folder) === folder ? null : dirname(folder);
    return { folder, parent, trusted: await this.#deps.trust.get(folder), folders };
  }

  async files(path: string): Promise<string[]> {
    const cwd = await projectFolder(path);
    const closed = [await realpath(this.#deps.home)];
    const job = { cwd, start: cwd, closed, glob: undefined, regex: undefined, maxBytes: FILE_LIST_BYTES };
    return (await search(job, new AbortController().signal)).split("\n").filter((line) => !REMARK.test(line));
  }

  async slashCommands(input: { cwd: string; model: string; engine: EngineName }): Promise<SlashCommand[]> {
    const { trust, engines } = this.#deps;
    const cwd = await projectFolder(input.cwd);
    return engines.get(input.engine).slashCommands(input.model, { cwd, trusted: (await trust.get(cwd)) === true });
  }
}
