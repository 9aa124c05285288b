import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";

/** Signs of a file that runs built code, or starts another program. */
const SLOW = /["'`](#|[./]*)dist\/|^import (?!type ).*"(node:child_process|@anthropic-ai\/claude-agent-sdk)"/m;
const RELATIVE_IMPORT = /(?:^(?:import|export) (?!type )(?:[^;"]*from )?|\bimport\()"(\.[^"]+)"/gm;

/** The test files that reach no such file through their imports. A new test falls into its set by itself. */
export function quickSet(root: string) {
  const parsed = new Map<string, { slow: boolean; imports: string[] }>();
  function parse(file: string) {
    const text = existsSync(file) ? readFileSync(file, "utf8") : "";
    const imports = [...text.matchAll(RELATIVE_IMPORT)].map(([, name]) => join(dirname(file), name));
    return parsed.set(file, { slow: SLOW.test(text), imports }).get(file);
  }
  function isQuick(test: string) {
    const reached = new Set([join(root, test)]);
    for (const file of reached) {
      const { slow, imports } = parsed.get(file) ?? parse(file);
      if (slow) return false;
      for (const each of imports) reached.add(each);
    }
    return true;
  }
  return readdirSync(join(root, "test"), { recursive: true, encoding: "utf8" })
    .map((name) => `test/${name.replaceAll(sep, "/")}`)
    .filter((name) => name.endsWith(".test.ts") && isQuick(name));
}
