import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { type Document, MAX_NOTE_CHARACTERS, type Note } from "../contracts/assistant.ts";
import { RoundhouseError, toErrorInfo } from "../contracts/errors.ts";
import { KeyedQueue } from "../store/keyed-queue.ts";
import { MarkdownFile } from "./markdown-file.ts";

const EXTENSION = /\.md$/i;
/** What is a plain file name on every system. */
const NEW_NAME = /^(?![. ]|(con|prn|aux|nul|com\d|lpt\d)(\.|$))[^\p{C}/\\:*?"<>|]{1,60}$/iu;
const EXCERPT_LINES = 3;
const LINE_CHARACTERS = 160;

/** Without case, accents or curly quotes. */
function fold(text: string): string {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f\p{Cf}]/gu, "")
    .replace(/[‘’]/g, "'")
    .toLowerCase();
}

function nameOf(file: string): string {
  return file.trim().replace(EXTENSION, "").normalize();
}

function excerptOf(text: string, words: string[]): string {
  const lines = text.split("\n").filter((line) => line.trim() !== "");
  const hits = lines.filter((line) => words.some((word) => fold(line).includes(word)));
  const shown = (hits.length > 0 ? hits : lines).slice(0, EXCERPT_LINES).map((line) => {
    if (line.length <= LINE_CHARACTERS) return line;
    const at = words.map((word) => fold(line).indexOf(word)).find((index) => index >= 0) ?? 0;
    const from = Math.max(0, Math.min(at - 40, line.length - LINE_CHARACTERS));
    return `${from > 0 ? "…" : ""}${line.slice(from, from + LINE_CHARACTERS)}…`;
  });
  return shown.join("\n");
}

/** The assistant's notes: one Markdown file each, in one folder, read afresh on every use. */
export class Memory {
  readonly #writes = new KeyedQueue();

  constructor(readonly folder: string) {}

  /** The newest first. With a query, the notes that hold the most of its words first, and those that cannot be read last. */
  async list(query = ""): Promise<Note[]> {
    const words = wordsOf(query);
    const found: { note: Note; score: number }[] = [];
    for (const file of await this.#files()) {
      const stats = await stat(join(this.folder, file)).catch(() => undefined);
      if (!stats?.isFile()) continue;
      const note = { name: nameOf(file), updatedAt: Math.round(stats.mtimeMs), excerpt: "" };
      try {
        const { text } = this.#open(file).read();
        const searched = fold(`${note.name}\n${text}`);
        const score = words.filter((word) => searched.includes(word)).length;
        if (score > 0 || query.trim() === "") found.push({ note: { ...note, excerpt: excerptOf(text, words) }, score });
      } catch (error) {
        found.push({ note: { ...note, problem: (error as Error).message }, score: 0 });
      }
    }
    return found.sort((a, b) => b.score - a.score || b.note.updatedAt - a.note.updatedAt).map(({ note }) => note);
  }

  async read(name: string, options?: { anyLength?: boolean }): Promise<Document> {
    return (await this.#existing(name)).read(options);
  }

  write(name: string, text: string, version?: string): Promise<Document> {
    return this.#change(name, (file) => file.write(text, version));
  }

  append(name: string, text: string): Promise<Document> {
    return this.#change(name, (file) =>
      file.write(`${[file.read().text.trimEnd(), text.trim()].join("\n").replace(/^\n/, "")}\n`),
    );
  }

  async delete(name: string): Promise<void> {
    await rm((await this.#existing(name)).path);
  }

  #change(name: string, change: (file: MarkdownFile) => Document): Promise<Document> {
    return this.#writes.run("", async () => change((await this.#find(name)) ?? this.#fresh(name)));
  }

  async #files(): Promise<string[]> {
    const files = await readdir(this.folder).catch((cause: NodeJS.ErrnoException) => {
      if (cause.code === "ENOENT") return [];
      throw new RoundhouseError("storage", `Cannot read ${this.folder}: ${toErrorInfo(cause).message}`, { cause });
    });
    return files.filter((file) => EXTENSION.test(file) && !file.startsWith("."));
  }

  #open(file: string): MarkdownFile {
    return new MarkdownFile(join(this.folder, file), MAX_NOTE_CHARACTERS);
  }

  /** Case is ignored, as some file systems do, unless two notes differ only in that. */
  async #find(name: string): Promise<MarkdownFile | undefined> {
    const files = await this.#files();
    const file =
      files.find((each) => nameOf(each) === name) ??
      files.find((each) => nameOf(each).toLowerCase() === nameOf(name).toLowerCase());
    return file === undefined ? undefined : this.#open(file);
  }

  async #existing(name: string): Promise<MarkdownFile> {
    const file = await this.#find(name);
    if (file) return file;
    throw new RoundhouseError("not_found", `There is no note "${name}"`);
  }

  #fresh(name: string): MarkdownFile {
    if (NEW_NAME.test(nameOf(name))) return this.#open(`${nameOf(name)}.md`);
    throw new RoundhouseError("invalid_input", `"${name}" cannot be the name of a note`, {
      remedy: 'Give it a plain file name of up to 60 characters, without / \\ : * ? " < > | or a dot at the start.',
    });
  }
}

function wordsOf(query: string): string[] {
  const segments = [...new Intl.Segmenter("en", { granularity: "word" }).segment(fold(query))];
  const words = segments.filter(({ isWordLike }) => isWordLike).map(({ segment }) => segment);
  return [...new Set(words.length > 0 ? words : fold(query).split(/\s+/).filter(Boolean))];
}
