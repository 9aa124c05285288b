import { basename } from "node:path";
import { readPrivateFile, writePrivateFile } from "../config/private-file.ts";
import type { Document } from "../contracts/assistant.ts";
import { RoundhouseError } from "../contracts/errors.ts";
import { derivedId } from "../store/tables/derived-id.ts";

/** A Markdown file that people edit too, by hand or in the web app. */
export class MarkdownFile {
  readonly #maxCharacters: number;
  constructor(
    readonly path: string,
    maxCharacters: number,
  ) {
    this.#maxCharacters = maxCharacters;
  }

  /** A missing file is empty, and so is its version. `anyLength` is for an editor, where a long text can be cut. */
  read({ anyLength = false } = {}): Document {
    const saved = readPrivateFile(this.path);
    if (saved === undefined) return { text: "", version: "" };
    if (saved.includes("\0")) {
      throw new RoundhouseError("invalid_config", `${this.path} holds a NUL character: it may be UTF-16, or not text`, {
        remedy: "Save it again with the encoding UTF-8.",
      });
    }
    const text = saved.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
    if (!anyLength) this.#checkLength(text);
    return { text, version: derivedId(text) };
  }

  /** With a `version`, only if that is still the file's. */
  write(text: string, version?: string): Document {
    this.#checkLength(text);
    if (text.includes("\0")) throw new RoundhouseError("invalid_input", "The text holds a NUL character");
    if (version !== undefined && version !== this.read({ anyLength: true }).version) {
      throw new RoundhouseError(
        "conflict",
        `${this.path} ${version ? "has changed since it was read" : "already exists"}`,
        {
          remedy: "Nothing was saved. Read it again, and make the change there.",
        },
      );
    }
    writePrivateFile(this.path, text);
    return this.read();
  }

  #checkLength({ length }: string): void {
    if (length <= this.#maxCharacters) return;
    throw new RoundhouseError("too_large", `${this.path} may hold ${this.#maxCharacters} characters, not ${length}`, {
      remedy: "Shorten it.",
      reason: "document_too_long",
      params: { name: basename(this.path, ".md"), length, limit: this.#maxCharacters },
    });
  }
}
