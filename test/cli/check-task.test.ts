import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { faultIn, writeProject } from "../../src/cli/check/task-project.ts";
import { createSandbox } from "../support/sandbox.ts";

async function changed(name: string, before: string, after: string) {
  const { project } = createSandbox();
  await writeProject(project);
  writeFileSync(join(project, name), readFileSync(join(project, name), "utf8").replace(before, after));
  return project;
}

test.for([
  ["5 * 24 * 60 * 60", "7 * 24 * 60 * 60", undefined],
  ["5 * 24 * 60 * 60,", "(7 * 86_400) // seven days", undefined],
  ["\tweek: 5", "    /**\n     * Seven days.\n     */\n    week: 7", undefined],
  ["5", "5", "it did not fix the fault"],
  ["5", "6", "its change to src/units.js is not the fix"],
  ["5 * 24 * 60 * 60", "(7 * 86400", "its change to src/units.js is not the fix"],
  ["day: 24 * 60 * 60,\n\tweek: 5", "week: 7", "its change to src/units.js is not the fix"],
])("the verdict on %j made %j is that of the project's own test", async ([before, after, fault]) => {
  const project = await changed("src/units.js", before, after);
  expect(await faultIn(project)).toBe(fault);
  expect(spawnSync(process.execPath, ["test/duration.test.js"], { cwd: project, env: {} }).status).toBe(fault ? 1 : 0);
});

test("changing the test is no fix", async () => {
  expect(await faultIn(await changed("test/duration.test.js", "7 days", "5 days"))).toContain("it changed test/");
});
