import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Environment } from "../contracts/environment.ts";

/** Where Claude Code keeps the user's own settings, instructions and transcripts. */
export function claudeFolder(env: Environment): string {
  return resolve(env.CLAUDE_CONFIG_DIR || join(env.HOME ?? env.USERPROFILE ?? homedir(), ".claude"));
}
