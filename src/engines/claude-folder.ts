import { join, resolve } from "node:path";
import { userHome } from "../config/home.ts";
import type { Environment } from "../contracts/environment.ts";

/** Where Claude Code keeps the user's own settings, instructions and transcripts. */
export function claudeFolder(env: Environment): string {
  return resolve(env.CLAUDE_CONFIG_DIR || join(userHome(env), ".claude"));
}
