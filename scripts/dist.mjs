// Makes dist/, and knows whether it is what the sources would make now.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const root = fileURLToPath(new URL("..", import.meta.url));

const INPUTS = ["src", "web", "scripts", "package.json", "tsconfig.json", "node_modules/.package-lock.json"];
const stamp = join(root, "dist", ".inputs");

function filesIn(path) {
  const stat = statSync(join(root, path), { throwIfNoEntry: false });
  if (!stat?.isDirectory()) return stat ? [path] : [];
  return readdirSync(join(root, path)).flatMap((name) => filesIn(join(path, name)));
}

/** By content, since a checkout or a copy changes the times of files at will. */
function hashInputs() {
  const hash = createHash("sha256");
  for (const file of INPUTS.flatMap(filesIn).sort()) hash.update(`${file}\0`).update(readFileSync(join(root, file)));
  return hash.digest("hex");
}

/** In a process of its own: a test runner's NODE_ENV would give React's development build. */
function run(script, ...args) {
  const options = { cwd: root, env: { ...process.env, NODE_ENV: "production" } };
  return promisify(execFile)(process.execPath, [script, ...args], options).then(
    ({ stderr }) => void process.stderr.write(stderr),
    ({ stdout, stderr }) => Promise.reject(new Error(`The build failed:\n${stdout}${stderr}`)),
  );
}

/** All but the web app. Types are left to `npm run typecheck`. */
export async function compileServer() {
  rmSync(stamp, { force: true });
  await run("node_modules/typescript/bin/tsc", "--noCheck");
  await run("scripts/bundle.mjs");
}

export async function build() {
  const inputs = hashInputs();
  rmSync(join(root, "dist"), { recursive: true, force: true });
  await Promise.all([compileServer(), run("node_modules/vite/bin/vite.js", "build", "web")]);
  writeFileSync(stamp, inputs);
}

export async function buildIfStale() {
  if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== hashInputs()) await build();
}
