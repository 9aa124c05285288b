// Installs the dependencies when they are missing or differ from the lock file, so a fresh clone needs no first step.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const root = new URL("..", import.meta.url);
const packagesIn = (file) => JSON.parse(readFileSync(new URL(file, root), "utf8")).packages;

function isInstalled() {
  if (!existsSync(new URL("node_modules/.package-lock.json", root))) return false;
  const installed = packagesIn("node_modules/.package-lock.json");
  return Object.entries(packagesIn("package-lock.json")).every(
    ([path, wanted]) => path === "" || wanted.optional || installed[path]?.version === wanted.version,
  );
}

if (!isInstalled()) {
  console.log("Installing the dependencies, which can take a few minutes.");
  // No dependency needs its install script, and the build follows anyway.
  const { status } = spawnSync("npm ci --include=dev --ignore-scripts", { cwd: root, shell: true, stdio: "inherit" });
  process.exit(status ?? 1);
}
