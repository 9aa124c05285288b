import { randomUUID } from "node:crypto";
import { stat } from "node:fs/promises";
import { basename } from "node:path";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { SessionContext } from "../../contracts/session-context.ts";
import { SessionFiles } from "../../store/files/session-files.ts";
import type { Store } from "../../store/store.ts";

const MAX_MEGABYTES = 200;

/** Copies of the files that were shown in a chat. The chat keeps showing what was presented, and can reach nothing else. */
export class PresentedFiles {
  readonly #store: Pick<Store, "files">;
  constructor(store: Pick<Store, "files">) {
    this.#store = store;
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
    const { size } = await new SessionFiles(this.#store, sessionId).addFromDisk(fileId, path);
    const { default: mime } = await import("mime");
    // The table takes TypeScript for a video stream.
    const mediaType = /\.m?ts$/i.test(path) ? "text/plain" : (mime.getType(path) ?? "application/octet-stream");
    emit({ type: "file_presented", toolUseId, fileId, name: basename(path), path, mediaType, size, caption });
  }

  /** `next` is the offset of the part after this one. */
  read(sessionId: string, fileId: string, offset = 0): Promise<{ bytes: Buffer; next: number | null }> {
    return new SessionFiles(this.#store, sessionId).readPart(fileId, offset);
  }
}
