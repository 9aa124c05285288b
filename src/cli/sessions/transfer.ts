import { createReadStream } from "node:fs";
import { writeFile } from "node:fs/promises";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { type Command, Option } from "commander";
import { RoundhouseError, toErrorInfo } from "../../contracts/errors.ts";
import { exactLine } from "../../contracts/exact-text.ts";
import { type ExportFormat, exportFormatSchema, type ImportOptions } from "../../contracts/transfer.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { plainText } from "../plain-text.ts";
import { describeSession, findSession, howToGoOn, matchId, SESSION_ID } from "../terminal/find-session.ts";
import { escapeControls, printJson } from "../terminal/json-line.ts";
import { withHost } from "../terminal/with-host.ts";

interface ExportOptions {
  format?: ExportFormat;
  output?: string;
  force?: boolean;
}

export function registerTransfer(sessions: Command): void {
  const formats = "markdown to read, json to import (default: json, or markdown for a file named .md)";
  sessions
    .command("export")
    .description("write a session out as JSON or Markdown")
    .argument("<id>", SESSION_ID)
    .addOption(new Option("--format <format>", formats).choices(exportFormatSchema.options))
    .option("-o, --output <file>", "write to this file (default: stdout)")
    .option("--force", "replace the file if it exists")
    .action((id: string, { output, force, format: chosen }: ExportOptions) =>
      withHost(async (host) => {
        const format = chosen ?? (/\.(md|markdown)$/i.test(output ?? "") ? "markdown" : "json");
        const pieces = (await findSession(host.sessions, id)).exportStream(format);
        const text = Readable.from(pieces).map(format === "json" ? escapeControls : plainText);
        if (output === undefined) await pipeline(text, process.stdout, { end: false });
        else await save(output, text, force);
      }),
    );

  sessions
    .command("import")
    .description("copy in a JSON export or a Claude Code session")
    .argument("<source>", "an export, a Claude Code .jsonl file, or - for stdin")
    .option("--claude-code", "the source is an id from `sessions list --claude-code`")
    .option("-C, --cwd <dir>", "the project folder (default: the one that it names)")
    .option("-m, --model <ref>", "the model to go on with (default: the export's, or agentDefaults.model)")
    .option("--json", "print the new session as JSON")
    .action(
      (source: string, { claudeCode, json, ...target }: ImportOptions & { claudeCode?: boolean; json?: boolean }) =>
        withHost(async (host) => {
          const session = claudeCode
            ? await importFromClaudeCode(host.sessions, source, target)
            : await host.sessions.import(readSource(source), target);
          const info = await session.info();
          if (json) return printJson(info);
          console.log(`Imported as ${describeSession(info)}, on ${exactLine(`${info.model} in ${info.cwd}`)}.`);
          console.log(howToGoOn(session.id));
        }),
    );
}

async function save(path: string, text: AsyncIterable<string>, replace = false): Promise<void> {
  try {
    await writeFile(path, text, { flag: replace ? "w" : "wx", mode: 0o600 });
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "EEXIST") {
      throw new RoundhouseError("invalid_input", `${path} exists`, { remedy: "Choose another name, or add --force." });
    }
    throw new RoundhouseError("storage", `${path} cannot be written: ${toErrorInfo(cause).message}`, { cause });
  }
  console.log(`Wrote ${exactLine(path)}.`);
}

async function importFromClaudeCode(sessions: Sessions, typed: string, target: ImportOptions): Promise<Session> {
  const ids = (await sessions.listClaudeCode()).map(({ id }) => id);
  const id = matchId(ids, typed, "Claude Code session", "roundhouse sessions list --claude-code");
  return sessions.importClaudeCode(id, target);
}

async function* readSource(path: string): AsyncGenerator<Buffer> {
  try {
    yield* path === "-" ? process.stdin : createReadStream(path);
  } catch (cause) {
    throw new RoundhouseError("invalid_input", `${path} cannot be read: ${toErrorInfo(cause).message}`, { cause });
  }
}
