import { accessSync, constants, statSync } from "node:fs";
import { posix, win32 } from "node:path";
import { expandHome } from "../../../config/home.ts";
import type { Environment } from "../../../contracts/environment.ts";
import { RoundhouseError } from "../../../contracts/errors.ts";

/** What the search asks of the machine. */
export interface Programs {
  platform: NodeJS.Platform;
  canRun(path: string): boolean;
}

const thisMachine: Programs = {
  platform: process.platform,
  canRun(path) {
    try {
      accessSync(path, constants.X_OK);
      return statSync(path).isFile();
    } catch {
      return false;
    }
  },
};

const COMMANDS = ["google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "chrome", "microsoft-edge"];
const LINUX_FOLDERS = ["/usr/bin", "/usr/local/bin", "/opt/google/chrome", "/snap/bin"];
const MAC_APPS = ["Google Chrome", "Chromium", "Microsoft Edge"];
const WINDOWS_ROOTS = ["LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)"];
const WINDOWS_PROGRAMS = [
  "Google/Chrome/Application/chrome.exe",
  "Chromium/Application/chrome.exe",
  "Microsoft/Edge/Application/msedge.exe",
];

/** A relative folder on the PATH would let a project supply the program, so only absolute ones count. */
function candidates(env: Environment, platform: NodeJS.Platform): string[] {
  if (platform === "win32") {
    const variable = (name: string): string =>
      Object.entries(env).find(([key]) => key.toUpperCase() === name)?.[1] ?? "";
    const onPath = variable("PATH").replaceAll('"', "").split(";");
    return [
      ...onPath.flatMap((folder) => ["chrome.exe", "msedge.exe"].map((name) => win32.join(folder, name))),
      ...WINDOWS_PROGRAMS.flatMap((program) => WINDOWS_ROOTS.map((root) => win32.join(variable(root), program))),
    ].filter(win32.isAbsolute);
  }
  const folders = [...(env.PATH?.split(":") ?? []), ...(platform === "darwin" ? [] : LINUX_FOLDERS)];
  const appFolders = platform === "darwin" ? ["/Applications", posix.join(env.HOME ?? "", "Applications")] : [];
  return [
    ...MAC_APPS.flatMap((app) => appFolders.map((folder) => `${folder}/${app}.app/Contents/MacOS/${app}`)),
    ...COMMANDS.flatMap((name) => folders.map((folder) => posix.join(folder, name))),
  ].filter(posix.isAbsolute);
}

/** The path of Chrome, Chromium or Edge. `setting` is the config's `browser.path`. Throws where there is none. */
export function findChromium(env: Environment, setting: string | undefined, machine: Programs = thisMachine): string {
  if (setting === undefined) {
    const found = candidates(env, machine.platform).find(machine.canRun);
    if (found) return found;
    throw new RoundhouseError("not_found", "No Chrome, Chromium or Edge was found on this machine", {
      remedy: 'Install one, or set "browser": { "path": ... } in config.json to its program.',
    });
  }
  const path = expandHome(setting, env);
  if ((machine.platform === "win32" ? win32 : posix).isAbsolute(path) && machine.canRun(path)) return path;
  throw new RoundhouseError("invalid_config", `browser.path: ${setting} is not the full path of a program`, {
    remedy: "Name the browser's own program (on macOS it is in Contents/MacOS of the app), or remove the setting.",
  });
}
