// Loading hundreds of small modules takes most of a start. This replaces two entry points that tsc has written with
// bundles of the same code. Each is all that its thread runs, so no module is loaded twice. The library is not bundled.
import { fileURLToPath } from "node:url";
import { build } from "vite";

const root = fileURLToPath(new URL("..", import.meta.url));

/** `packages` are those that a start loads. The others stay in node_modules, as does the SDK, which is not ours to copy. */
const BUNDLES = [
  { name: "store", entry: "store/worker", packages: ["kysely", "zod", "p-limit", "yocto-queue"] },
  {
    name: "cli",
    entry: "cli/main",
    packages: [
      "@modelcontextprotocol/client",
      "@modelcontextprotocol/core",
      "commander",
      "damerau-levenshtein",
      "eventsource-parser",
      "fast-string-truncated-width",
      "fast-string-width",
      "ignore",
      "jsonc-parser",
      "lru-cache",
      "p-limit",
      "tokenx",
      "yocto-queue",
      "zod",
    ],
    // Each is one file, with all that it imports and that none before it holds.
    chunks: {
      base: /src\/(cli\/(exit-code|plain-text)|config\/version)\.ts$/,
      core: /src\/(wiring\/core|cli\/commands\/gateway)\.ts$/,
      host: /src\/(wiring\/host|cli\/terminal\/[\w-]+)\.ts$/,
    },
  },
];

/** An `import` of one of Node's modules loads all that the module would load on demand: for node:http, all of fetch. */
const lazyBuiltIns = {
  name: "lazy-built-ins",
  enforce: "pre",
  resolveId(id, importer = "") {
    if (!id.startsWith("node:")) return null;
    return importer.startsWith("\0") ? { id, external: true } : `\0${id}.cjs`;
  },
  load: (id) => (id.startsWith("\0node:") ? `module.exports = require("${id.slice(1, -4)}");` : null),
};

for (const { name, entry, packages, chunks = {} } of BUNDLES) {
  await build({
    root,
    configFile: false,
    logLevel: "warn",
    plugins: [lazyBuiltIns],
    ssr: { noExternal: packages, resolve: { mainFields: ["module", "main"] } },
    build: {
      ssr: `src/${entry}.ts`,
      target: "node20",
      emptyOutDir: false,
      license: { fileName: `bundled/${name}/LICENSES.md` },
      rolldownOptions: {
        // The sources load some modules late for the library's sake.
        checks: { ineffectiveDynamicImport: false },
        output: {
          entryFileNames: `${entry}.js`,
          chunkFileNames: `bundled/${name}/[name].js`,
          comments: false,
          codeSplitting: {
            groups: Object.entries(chunks).map(([name, test], index) => ({ name, test, priority: 9 - index })),
          },
          // `offThread` finds a function by its name.
          keepNames: true,
        },
      },
    },
  });
}
