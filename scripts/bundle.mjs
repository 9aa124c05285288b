// Loading hundreds of small modules takes most of a start. This replaces two entry points that tsc has written with
// bundles of the same code. Each runs apart from the rest of dist/, so no module exists twice where it could matter.
import { posix } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "vite";

const root = fileURLToPath(new URL("..", import.meta.url));

const BUNDLES = [
  { name: "store", entry: "store/worker", packages: ["kysely", "zod", "p-limit", "yocto-queue"] },
  {
    name: "gateway",
    entry: "cli/commands/gateway",
    packages: [
      "zod",
      "jsonc-parser",
      "tokenx",
      "eventsource-parser",
      "damerau-levenshtein",
      "lru-cache",
      "p-limit",
      "yocto-queue",
    ],
  },
];

/** The command line tells errors apart by their class. */
const shareErrors = {
  name: "share-errors",
  enforce: "pre",
  resolveId: (id, importer = "") =>
    posix.join(importer, "..", id).endsWith("/src/contracts/errors.ts")
      ? { id: "#dist/contracts/errors.js", external: true }
      : null,
};

for (const { name, entry, packages } of BUNDLES) {
  await build({
    root,
    configFile: false,
    logLevel: "warn",
    plugins: [shareErrors],
    ssr: { noExternal: packages, resolve: { mainFields: ["module", "main"] } },
    build: {
      ssr: `src/${entry}.ts`,
      target: "node20",
      emptyOutDir: false,
      license: { fileName: `bundled/${name}/LICENSES.md` },
      rolldownOptions: {
        output: { entryFileNames: `${entry}.js`, chunkFileNames: `bundled/${name}/[name].js`, comments: false },
      },
    },
  });
}
