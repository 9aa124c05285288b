import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { StoredEventBody, ToolImage } from "../../contracts/events.ts";
import { type Attachment, attachmentSize } from "../../contracts/sessions.ts";
import type { FileTable, StoredFile } from "../store.ts";
import { ContentWriter, PART_BYTES, partsOf, readContent, removeUnused } from "./contents.ts";

/** An attachment or image of up to this size stays in its event, as text of that length would. */
const INLINE_BYTES = 32 * 1024;

type Source = () => Iterable<Buffer> | AsyncIterable<Buffer>;

type Keep = (fileId: string, bytes: Buffer) => Promise<unknown>;

/** The attachment or image as an event holds it. A large one is handed to `keep`, and named by its digest. */
export async function forEvent<Media extends Attachment | ToolImage>(media: Media, keep: Keep): Promise<Media> {
  if (!("data" in media) || attachmentSize(media) <= INLINE_BYTES) return media;
  const { data, ...about } = media;
  const bytes = Buffer.from(data, "base64");
  const fileId = createHash("sha256").update(bytes).digest("hex");
  await keep(fileId, bytes);
  return { ...about, fileId, size: bytes.length } as unknown as Media;
}

/** The events, with the large images of tools' results handed to `keep`. */
export async function withImagesKept<Event extends StoredEventBody>(events: Event[], keep: Keep): Promise<Event[]> {
  const kept = [...events];
  for (const [index, event] of events.entries()) {
    if (event.type !== "tool_result" || event.content.every(({ type }) => type === "text")) continue;
    const content: typeof event.content = [];
    for (const part of event.content) content.push(part.type === "image" ? await forEvent(part, keep) : part);
    kept[index] = { ...event, content };
  }
  return kept;
}

/** One session's files in the database: what was attached, presented, or saved for its agent to read. */
export class SessionFiles {
  readonly #table: FileTable;
  readonly #sessionId: string;

  constructor({ files }: { files: FileTable }, sessionId: string) {
    this.#table = files;
    this.#sessionId = sessionId;
  }

  list(): Promise<StoredFile[]> {
    return this.#table.list(this.#sessionId);
  }

  /** A file is never replaced: an id that is taken keeps what it has. */
  add(fileId: string, bytes: Buffer): Promise<StoredFile> {
    return this.#add(fileId, () => [bytes]);
  }

  addFromDisk(fileId: string, path: string): Promise<StoredFile> {
    return this.#add(fileId, () => createReadStream(path, { highWaterMark: PART_BYTES }));
  }

  async read(fileId: string): Promise<Buffer> {
    return readContent(this.#table, await this.#get(fileId));
  }

  /** `next` is the offset of the part after this one. */
  async readPart(fileId: string, offset: number): Promise<{ bytes: Buffer; next: number | null }> {
    const file = await this.#get(fileId);
    const { value = "" } = await partsOf(this.#table, file, offset).next();
    const bytes = Buffer.from(value, "base64").subarray(offset % PART_BYTES);
    return { bytes, next: offset + bytes.length < file.size ? offset + bytes.length : null };
  }

  /** Stores what a message brings, and gives it as its event holds it. */
  async attach(attachments: Attachment[]): Promise<Attachment[]> {
    const attached: Attachment[] = [];
    for (const attachment of attachments) {
      if ("fileId" in attachment && (await this.#get(attachment.fileId)).size !== attachment.size) {
        throw new RoundhouseError("invalid_input", `${attachment.name} does not have the size that is given for it`);
      }
      attached.push(await forEvent(attachment, (fileId, bytes) => this.add(fileId, bytes)));
    }
    return attached;
  }

  async readAttachment(attachment: Attachment | ToolImage): Promise<Buffer> {
    return "data" in attachment ? Buffer.from(attachment.data, "base64") : this.read(attachment.fileId);
  }

  async #get(fileId: string): Promise<StoredFile> {
    const file = await this.#table.get(this.#sessionId, fileId);
    if (file) return file;
    throw new RoundhouseError("not_found", "This session has no such file");
  }

  async #add(fileId: string, source: Source): Promise<StoredFile> {
    const hash = createHash("sha256");
    for await (const bytes of source()) hash.update(bytes);
    const digest = hash.digest("hex");
    const twin = (await this.list()).find((file) => file.digest === digest);
    const writer = new ContentWriter(this.#table);
    try {
      if (!twin) for await (const bytes of source()) await writer.write(bytes);
      const file = { ...(twin ?? (await writer.end())), fileId };
      await this.#table.add(this.#sessionId, file);
      return file;
    } catch (error) {
      // What cannot be removed now, on a full disk, goes with a later deletion.
      await removeUnused(this.#table, [writer]).catch(() => {});
      throw error;
    }
  }
}
