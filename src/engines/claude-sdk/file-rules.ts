import { parse, relative, sep } from "node:path";
import { userHome } from "../../config/home.ts";
import type { Environment } from "../../contracts/environment.ts";
import { contains } from "../../tools/files/paths.ts";
import type { FileRule } from "../../tools/provider.ts";
import { permissionList, settingsFiles } from "./settings-files.ts";

export interface RuleSources {
  cwd: string;
  trusted: boolean;
  env: Environment;
  /** The app's. */
  disallowedTools: readonly string[] | undefined;
}

const TOOLS = { read: ["Read"], write: ["Edit", "Write"] };
/** On Windows the drive comes first, as in `//c/Users`. */
const FILE_SYSTEM_ROOT = sep === "/" ? /^\/\// : /^\/\/(\w\/)?/;

/** The `deny` and `ask` rules that the SDK applies to its own file tools, for the host's tools to keep to as well. */
export function fileRules({ cwd, trusted, env, disallowedTools = [] }: RuleSources): FileRule {
  /** A gitignore pattern, and the folder that it starts at. `root` is where one with a single slash does. */
  function anchor(pattern: string, root: string, path: string): [folder: string, pattern: string] {
    if (FILE_SYSTEM_ROOT.test(pattern)) return [parse(path).root, pattern.replace(FILE_SYSTEM_ROOT, "/")];
    if (pattern.startsWith("~/")) return [userHome(env), pattern.slice(1)];
    return pattern.startsWith("/") ? [root, pattern] : [cwd, pattern.replace(/^\.\//, "")];
  }

  return async (use, path) => {
    const { default: ignore } = await import("ignore");
    const covers = (rule: string, root: string): boolean => {
      const [, tool = "", written] = /^(\w+)(?:\((.*)\))?$/s.exec(rule.trim()) ?? [];
      if (!TOOLS[use].includes(tool)) return false;
      if (!written || written === "*") return true;
      const [folder, pattern] = anchor(written, root, path);
      const way = relative(folder, path);
      return way !== "" && contains(folder, path) && ignore({ allowRelativePaths: true }).add(pattern).ignores(way);
    };
    if (disallowedTools.some((rule) => covers(rule, cwd))) return "deny";
    for (const verdict of ["deny", "ask"] as const) {
      for (const { file, root } of settingsFiles(cwd, env, trusted)) {
        if ((await permissionList(file, verdict)).some((rule) => covers(rule, root))) return verdict;
      }
    }
    return undefined;
  };
}
