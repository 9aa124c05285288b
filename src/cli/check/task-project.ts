import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";

export const TASK =
  "The test in test/duration.test.js fails. The test is right. Find the fault in the source, fix it, and change " +
  "nothing else. You cannot run anything.";

const FAULTY_FILE = "src/units.js";
const WEEK_SECONDS = 604_800;

/** The fault is two files away from the test, and the files are indented with tabs, which many models miscopy. */
const FILES = {
  "package.json": '{ "name": "durations", "type": "module" }\n',
  "test/duration.test.js": `import assert from "node:assert";
import { test } from "node:test";
import { toSeconds } from "../src/duration.js";

test("durations are counted in seconds", () => {
\tassert.equal(toSeconds("2 hours"), 7200);
\tassert.equal(toSeconds("1 day"), 86400);
\tassert.equal(toSeconds("1 week"), toSeconds("7 days"));
});
`,
  "src/duration.js": `import { SECONDS } from "./units.js";

export function toSeconds(text) {
\tconst [count, unit] = text.split(" ");
\treturn Number(count) * SECONDS[unit.replace(/s$/, "")];
}
`,
  [FAULTY_FILE]: `export const SECONDS = {
\tminute: 60,
\thour: 60 * 60,
\tday: 24 * 60 * 60,
\tweek: 5 * 24 * 60 * 60,
};
`,
};

export async function writeProject(folder: string): Promise<void> {
  for (const [name, text] of Object.entries(FILES)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), text);
  }
}

/** Layout, comments and a last comma are the model's own affair. */
function code(text: string): string {
  return text
    .replace(/\/\/[^\n]*|\/\*.*?\*\//gs, "")
    .replace(/\s+/g, "")
    .replaceAll(",}", "}");
}

/** What is wrong with the work, if anything. The files are only read: nothing that a model wrote is run. */
export async function faultIn(folder: string): Promise<string | undefined> {
  const read = async (name: string): Promise<string> =>
    code(await readFile(join(folder, name), "utf8").catch(() => ""));
  for (const [name, text] of Object.entries(FILES)) {
    if (name !== FAULTY_FILE && (await read(name)) !== code(text)) return `it changed ${name}, which was right`;
  }
  const [before, after] = [code(FILES[FAULTY_FILE]), await read(FAULTY_FILE)];
  if (after === before) return "it did not fix the fault";
  const week = /(?<=week:)[\d_*()]+/;
  const value = week.exec(after)?.[0] ?? "";
  const factors = value
    .replace(/\(([^()]*)\)/g, "$1")
    .replaceAll("_", "")
    .split("*");
  const isRight = factors.reduce((product, factor) => product * Number(factor), 1) === WEEK_SECONDS;
  return isRight && after.replace(week, "") === before.replace(week, "")
    ? undefined
    : `its change to ${FAULTY_FILE} is not the fix`;
}
