import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Environment } from "../contracts/environment.ts";

/** Git Bash sets HOME on Windows and other shells do not: the folder must be the same from both. */
export function userHome(env: Environment): string {
  return (process.platform === "win32" && env.USERPROFILE) || env.HOME || homedir();
}

/** Reads a leading `~` as a shell would. */
export function expandHome(path: string, env: Environment): string {
  return path.replace(/^~(?=$|[\\/])/, () => userHome(env));
}

/** The absolute path of the data folder, which may not exist yet. */
export function resolveHome(env: Environment, home?: string): string {
  const chosen = home || env.ROUNDHOUSE_HOME || join(userHome(env), ".roundhouse");
  // A service file or a quoted value leaves the tilde to us.
  return resolve(expandHome(chosen, env));
}
