import { createHash, randomUUID } from "node:crypto";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { FileContent, FileTable } from "../store.ts";

/** Each part is a transaction, short enough to hold up no one. The parts' base64 can be joined, as 3 divides this. */
export const PART_BYTES = 768 * 1024;

/** Stores one file's bytes as they come. Until a session's file names the content, it may be removed as unused. */
export class ContentWriter {
  readonly contentId = randomUUID();
  readonly #table: FileTable;
  readonly #hash = createHash("sha256");
  #pending: Buffer = Buffer.alloc(0);
  #parts = 0;
  #size = 0;

  constructor(table: FileTable) {
    this.#table = table;
  }

  async write(bytes: Buffer): Promise<void> {
    this.#pending = this.#pending.length > 0 ? Buffer.concat([this.#pending, bytes]) : bytes;
    while (this.#pending.length >= PART_BYTES) await this.#storePart();
  }

  async end(): Promise<FileContent> {
    if (this.#pending.length > 0) await this.#storePart();
    return { contentId: this.contentId, digest: this.#hash.digest("hex"), size: this.#size };
  }

  #storePart(): Promise<void> {
    const part = this.#pending.subarray(0, PART_BYTES);
    this.#pending = this.#pending.subarray(PART_BYTES);
    this.#hash.update(part);
    this.#size += part.length;
    return this.#table.addPart(this.contentId, this.#parts++, part.toString("base64"));
  }
}

/** The content's parts in base64, from the one that holds the byte at `offset`. */
export async function* partsOf(table: FileTable, { contentId, size }: FileContent, offset = 0): AsyncGenerator<string> {
  for (let part = Math.floor(offset / PART_BYTES); part * PART_BYTES < size; part++) {
    const data = await table.readPart(contentId, part);
    if (data === undefined) throw new RoundhouseError("not_found", "The file was deleted while it was being read");
    yield data;
  }
}

export async function readContent(table: FileTable, content: FileContent): Promise<Buffer> {
  const parts: Buffer[] = [];
  for await (const data of partsOf(table, content)) parts.push(Buffer.from(data, "base64"));
  return Buffer.concat(parts);
}

/** Removes those of the contents that no session's file names, and any that a crash left long ago. */
export async function removeUnused(table: FileTable, contents: Pick<FileContent, "contentId">[]): Promise<void> {
  for (const contentId of await table.unused(contents.map((content) => content.contentId))) {
    while (await table.removePart(contentId));
  }
}
