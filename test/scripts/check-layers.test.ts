import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { tempFolder, writeFiles } from "../support/sandbox.ts";

const script = fileURLToPath(new URL("../../scripts/check-layers.mjs", import.meta.url));

test("the layer check names each import across the layers, and no other", () => {
  const refused = {
    "src/store/static.ts": 'import { a } from "../gateway/a.ts";',
    "src/store/bare.ts": 'import "../gateway/a.ts";',
    "src/store/type.ts": 'import type { A } from "../gateway/a.ts";',
    "src/store/inline-type.ts": 'type A = import("../gateway/a.ts").A;',
    "src/store/dynamic.ts": 'const load = () => import("../gateway/a.ts");',
    "src/store/template.ts": "const load = () => import(`../gateway/a.ts`);",
    "src/store/deep/export.ts": 'export type { A } from "../../gateway/a.ts";',
    "src/store/export-all.ts": 'export * from "../index.ts";',
    "src/store/built.ts": 'import "#dist/store/a.js";',
    "src/gateway/judge.ts": 'import "../testing/index.ts";',
    "src/client/node.ts": 'import "fs";',
    "src/unlisted/a.ts": "",
    "web/node.tsx": 'import "node:fs"; const a = <p />;',
    "web/store.tsx": 'import type { A } from "../src/store/a.ts";',
  };
  const allowed = {
    "src/gateway/a.ts": 'import "../store/a.ts"; import "node:fs"; import "zod"; // import "../cli/main.ts";',
    "src/store/deep/a.ts": 'import "../gateway/own-subfolder.ts";',
    "src/cli/a.ts": 'import "../testing/index.ts"; import "../index.ts";',
    "web/a.tsx": 'import "../src/client/index.ts"; import "./b.tsx";',
  };
  const cwd = tempFolder();
  writeFiles(cwd, { ...refused, ...allowed });
  const { status, stderr } = spawnSync(process.execPath, [script], { cwd, env: {}, encoding: "utf8" });
  expect(stderr.match(/^[^: ]+/gm)?.sort()).toEqual(Object.keys(refused).sort());
  expect(stderr).toContain("src/store/type.ts:1 may not import ../gateway/a.ts: src/gateway is a later layer");
  expect(status).toBe(1);
});
