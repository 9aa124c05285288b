import { CommanderError } from "commander";
import { type ErrorCode, RoundhouseError } from "../contracts/errors.ts";

const USAGE_ERRORS: ReadonlySet<ErrorCode> = new Set(["invalid_input", "invalid_config", "missing_key", "not_found"]);

/** 2 for bad usage or config, 1 for anything else that failed. */
export function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  return error instanceof RoundhouseError && USAGE_ERRORS.has(error.code) ? 2 : 1;
}
