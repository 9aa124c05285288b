import { isUtf8 } from "node:buffer";
import { once } from "node:events";
import { readFile, stat } from "node:fs/promises";
import { basename, extname } from "node:path";
import { RoundhouseError, toErrorInfo } from "../../contracts/errors.ts";
import { MAX_ATTACHMENT_BYTES, MAX_TEXT_CHARACTERS, type MessageInput } from "../../contracts/session-inputs.ts";
import type { Attachment } from "../../contracts/sessions.ts";

/** A script's stdin is often a pipe that nobody will ever write to or close. */
const STDIN_PATIENCE_MS = 3000;

const MEDIA_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
  ".pdf": "application/pdf",
};

/** The message of a command line: its words, then what is piped in. The word `-` insists on stdin. */
export async function readMessage(words: string[], files: string[]): Promise<MessageInput> {
  const attachments = await Promise.all(files.map(readAttachment));
  const insists = words.at(0) === "-" || words.at(-1) === "-";
  const typed = words.filter((word, index) => word !== "-" || (index > 0 && index < words.length - 1)).join(" ");
  const wanted = insists || (!process.stdin.isTTY && ((!typed && files.length === 0) || (await stdinSpeaks())));
  const piped = wanted ? (await readStdin()).trimEnd() : "";
  const text = [typed, piped].filter(Boolean).join("\n\n");
  if (text.trim() === "" && attachments.length === 0) {
    throw new RoundhouseError("invalid_input", "There is no prompt", {
      remedy: 'Give it as an argument, as in roundhouse run "Fix the failing test", or pipe it in.',
    });
  }
  // A piped log or diff is someone else's text: an `@path` in it must not pull in a file.
  return { text, attachments, origin: piped ? "remote" : "local" };
}

async function stdinSpeaks(): Promise<boolean> {
  const patience = new AbortController();
  const timer = setTimeout(() => patience.abort(), STDIN_PATIENCE_MS);
  try {
    await once(process.stdin, "readable", { signal: patience.signal });
    return true;
  } catch {
    process.stdin.destroy();
    console.error(
      `! Nothing came on stdin in ${STDIN_PATIENCE_MS / 1000} s, so it is left out. To wait for it, end the command with -`,
    );
    return false;
  } finally {
    clearTimeout(timer);
  }
}

async function readStdin(): Promise<string> {
  let text = "";
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    text += chunk;
    if (text.length > MAX_TEXT_CHARACTERS) {
      throw new RoundhouseError(
        "invalid_input",
        `The text on stdin is over ${MAX_TEXT_CHARACTERS / 1e6} million characters`,
        {
          remedy: "Save it in the project, and name the file in the prompt.",
        },
      );
    }
  }
  if (!text.includes("\0")) return text.replace(/^\ufeff/, "");
  throw new RoundhouseError("invalid_input", "What came on stdin is not UTF-8 text", {
    remedy: "Send an image or a PDF with --attach FILE.",
  });
}

async function readAttachment(path: string): Promise<Attachment> {
  try {
    if ((await stat(path)).size > MAX_ATTACHMENT_BYTES)
      throw new Error(`it is over ${MAX_ATTACHMENT_BYTES / 2 ** 20} MB`);
    const bytes = await readFile(path);
    const mediaType =
      MEDIA_TYPES[extname(path).toLowerCase()] ?? (isUtf8(bytes) ? "text/plain" : "application/octet-stream");
    return { name: basename(path), mediaType, data: bytes.toString("base64") };
  } catch (cause) {
    throw new RoundhouseError("invalid_input", `${path} cannot be attached: ${toErrorInfo(cause).message}`, { cause });
  }
}
