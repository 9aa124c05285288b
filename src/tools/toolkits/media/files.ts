import { readFile } from "node:fs/promises";
import { basename, extname } from "node:path";
import { RoundhouseError } from "../../../contracts/errors.ts";
import { existingFile, fileNamed, freePath, writeNewFile } from "../local-file.ts";
import type { ToolkitCall } from "../toolkit.ts";
import type { InputFile } from "./vendor.ts";

/** OpenAI's limits. */
const INPUTS = {
  image: { megabytes: 50, extensions: ["png", "jpg", "jpeg", "webp"] },
  audio: { megabytes: 25, extensions: ["flac", "m4a", "mp3", "mp4", "mpeg", "mpga", "ogg", "wav", "webm"] },
};
const IMAGE_EXTENSIONS = new Map([
  ["image/png", ".png"],
  ["image/jpeg", ".jpg"],
  ["image/webp", ".webp"],
]);

export async function readInput(
  { files }: ToolkitCall<unknown>,
  path: string,
  kind: keyof typeof INPUTS,
): Promise<InputFile> {
  const { megabytes, extensions } = INPUTS[kind];
  const extension = extname(path).slice(1).toLowerCase();
  if (!extensions.includes(extension)) {
    throw new RoundhouseError("invalid_input", `${path} is not an ${kind} file that providers take`, {
      remedy: `Convert it to one of ${extensions.join(", ")}.`,
    });
  }
  const bytes = await readFile(await existingFile(files, path, megabytes));
  const { default: mime } = await import("mime");
  return { name: `${kind}.${extension}`, mediaType: mime.getType(extension) ?? "application/octet-stream", bytes };
}

/** Where a result goes: `path`, or a name in `media/` made from `subject`. */
export function destination(
  call: ToolkitCall<unknown>,
  path: string | undefined,
  subject: string,
  extension: string,
): Promise<string> {
  const words = subject.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["result"];
  const name = [...words.slice(0, 6).join("-")].slice(0, 48).join("");
  const { cwd } = call.session;
  return freePath(call.files, cwd, fileNamed(cwd, path ?? "media/", name, extension));
}

/** An image model chooses its own format, and the name must not lie about it. */
export function saveResult(path: string, { bytes, mediaType }: { bytes: Buffer; mediaType?: string }): Promise<string> {
  const expected = extname(path);
  const actual = IMAGE_EXTENSIONS.get(mediaType ?? "") ?? expected;
  return writeNewFile(path.slice(0, path.length - expected.length) + actual, bytes);
}

export function stemOf(path: string): string {
  return basename(path, extname(path));
}
