import { randomUUID } from "node:crypto";
import { constants, existsSync } from "node:fs";
import { copyFile, cp, mkdir, open, rm, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { SessionContext } from "../../contracts/session-context.ts";

const MAX_MEGABYTES = 200;
const PART_BYTES = 3 * 2 ** 20;
const ID = /^[\w-]+$/;

/** Copies of the files that were shown in a chat. The chat keeps showing what was presented, and can reach nothing else. */
export class PresentedFiles {
  readonly #home: string;
  constructor(home: string) {
    this.#home = home;
  }

  /** `path` is absolute, and the session may read it. */
  async present(
    { sessionId, emit }: Pick<SessionContext, "sessionId" | "emit">,
    { toolUseId, path, caption }: { toolUseId: string; path: string; caption?: string },
  ): Promise<void> {
    const info = await stat(path).catch(() => undefined);
    if (!info?.isFile()) throw new RoundhouseError("not_found", `${path} ${info ? "is not a file" : "does not exist"}`);
    if (info.size > MAX_MEGABYTES * 2 ** 20) {
      throw new RoundhouseError("too_large", `${path} is over ${MAX_MEGABYTES} MB`, {
        remedy: "Tell the user its path instead.",
      });
    }
    const fileId = randomUUID();
    const copy = this.#path(sessionId, fileId);
    await mkdir(this.#path(sessionId), { recursive: true, mode: 0o700 });
    await copyFile(path, copy, constants.COPYFILE_FICLONE);
    const { size } = await stat(copy);
    const { default: mime } = await import("mime");
    // The table takes TypeScript for a video stream.
    const mediaType = /\.m?ts$/i.test(path) ? "text/plain" : (mime.getType(path) ?? "application/octet-stream");
    emit({ type: "file_presented", toolUseId, fileId, name: basename(path), path, mediaType, size, caption });
  }

  /** `next` is the offset of the part after this one. */
  async read(sessionId: string, fileId: string, offset = 0): Promise<{ bytes: Buffer; next: number | null }> {
    const file = await open(this.#path(sessionId, fileId)).catch((cause: unknown) => {
      throw new RoundhouseError("not_found", "This file's copy is not in this data folder", { cause });
    });
    try {
      const { size } = await file.stat();
      const length = Math.max(0, Math.min(PART_BYTES, size - offset));
      const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, offset);
      return { bytes: buffer.subarray(0, bytesRead), next: offset + bytesRead < size ? offset + bytesRead : null };
    } finally {
      await file.close();
    }
  }

  async copy(sessionId: string, toSessionId: string): Promise<void> {
    const folder = this.#path(sessionId);
    if (existsSync(folder))
      await cp(folder, this.#path(toSessionId), { recursive: true, mode: constants.COPYFILE_FICLONE });
  }

  forget(sessionId: string): Promise<void> {
    return rm(this.#path(sessionId), { recursive: true, force: true });
  }

  #path(...ids: string[]): string {
    if (!ids.every((id) => ID.test(id))) throw new RoundhouseError("not_found", "No such file was presented");
    return join(this.#home, "presented", ...ids);
  }
}
