import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { Settings } from "@anthropic-ai/claude-agent-sdk";
import { type ParseError, parse } from "jsonc-parser";
import { writePrivateFile } from "../config/private-file.ts";
import { RoundhouseError, toErrorInfo } from "../contracts/errors.ts";
import { isJsonObject, type JsonObject } from "../contracts/json.ts";
import { absolutePattern } from "../engines/rules/path-rules.ts";
import { decodeText } from "../engines/text-file.ts";

const FLAG = "--settings";
const RULE_LISTS = /^permissions\.(?:allow|ask|deny)$/;
const RULE_FROM_ROOT = /^((?:Read|Edit|MultiEdit|Write|NotebookEdit|Glob|Grep)\()\/(?!\/)/;
const SANDBOX_PATHS = /^sandbox\.(?:filesystem\.(?:allow|deny)(?:Read|Write)|credentials\.files\.path)$/;

/** Claude Code reads only the last `--settings`, so the user's own are laid over ours, and given as one. */
export async function withSettings(args: string[], ours: Settings, home: string): Promise<string[]> {
  const rest = [...args];
  let given: string | undefined;
  for (let at = 0; at < rest.length && rest[at] !== "--"; ) {
    if (rest[at] === FLAG && at + 1 < rest.length) given = rest.splice(at, 2)[1];
    else if (rest[at]?.startsWith(`${FLAG}=`)) given = rest.splice(at, 1)[0]?.slice(FLAG.length + 1);
    else at++;
  }
  if (!given || given.trimStart().startsWith("{")) {
    return [`${FLAG}=${JSON.stringify(overlay(ours, settingsIn(given || "{}", FLAG)))}`, ...rest];
  }
  const theirs = anchored(settingsIn(await textOf(given), given), dirname(resolve(given)));
  // A file may hold secrets, which any user of the machine could read in a command line.
  const copy = join(home, "terminal-settings", `${randomUUID()}.json`);
  writePrivateFile(copy, JSON.stringify(overlay(ours, theirs)));
  process.once("exit", () => rmSync(copy, { force: true }));
  return [`${FLAG}=${copy}`, ...rest];
}

function unusable(source: string, why: string): RoundhouseError {
  return new RoundhouseError("invalid_config", `The settings in ${source} cannot be read: ${why}`, {
    remedy: `Give ${FLAG} a JSON object, or the path of a file that holds one.`,
  });
}

async function textOf(path: string): Promise<string> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw unusable(path, toErrorInfo(error).message);
  });
  const text = decodeText(bytes)?.text;
  if (text === undefined) throw unusable(path, "it is not text");
  return text;
}

function settingsIn(text: string, source: string): JsonObject {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  if (errors[0]) throw unusable(source, `line ${text.slice(0, errors[0].offset).split("\n").length} is not valid JSON`);
  if (!isJsonObject(value)) throw unusable(source, "it is not an object");
  return value;
}

/** As Claude Code joins its own sources: lists add up, and any other value replaces the one below. */
function overlay(below: unknown, above: unknown): unknown {
  if (Array.isArray(below) && Array.isArray(above)) return [...below, ...above];
  if (!isJsonObject(below) || !isJsonObject(above)) return above;
  const laid = Object.entries(above).map(([name, value]) => [name, overlay(below[name], value)]);
  return { ...below, ...Object.fromEntries(laid) };
}

/** Some paths start at the folder of their file, and must mean the same in its copy. */
function anchored(value: unknown, folder: string, path: string[] = []): unknown {
  if (Array.isArray(value)) return value.map((item) => anchored(item, folder, path));
  if (isJsonObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([name, item]) => [name, anchored(item, folder, [...path, name])]),
    );
  }
  if (typeof value !== "string") return value;
  const setting = path.join(".");
  if (RULE_LISTS.test(setting))
    return value.replace(RULE_FROM_ROOT, (_, start) => `${start}${absolutePattern(folder)}/`);
  return SANDBOX_PATHS.test(setting) && !/^[~/]/.test(value) ? resolve(folder, value) : value;
}
