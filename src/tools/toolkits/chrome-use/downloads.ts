import { basename, join } from "node:path";
import type { BrowserContext, Download } from "playwright-core";
import { toErrorInfo } from "../../../contracts/errors.ts";
import { freePath, writeNewFile } from "../local-file.ts";
import type { FileAccess } from "../toolkit.ts";
import { within } from "./within.ts";

const MAX_PENDING = 10;
const WAIT_MS = 3000;

/** A download stays in the browser's temporary folder until the session may write it to its own. */
export class Downloads {
  readonly #cwd: string;
  readonly #note: (text: string) => void;
  readonly #pending = new Set<Download>();

  constructor(cwd: string, note: (text: string) => void) {
    this.#cwd = cwd;
    this.#note = note;
  }

  watch(context: BrowserContext): void {
    context.on("download", (download) => {
      if (this.#pending.size < MAX_PENDING) {
        this.#pending.add(download);
        return;
      }
      this.#note(`A download was cancelled, because ${MAX_PENDING} are waiting.`);
      download.cancel().catch(() => {});
    });
  }

  /** Saves those that have finished. */
  async collect(files: FileAccess): Promise<void> {
    const deadline = Date.now() + WAIT_MS;
    for (const download of [...this.#pending]) {
      const name = basename(download.suggestedFilename());
      const outcome = download.failure().catch(() => "its tab was closed");
      const failure = await within(Math.max(deadline - Date.now(), 200), outcome);
      if (failure === undefined) {
        this.#note(`${name} is still downloading. A later call will save it.`);
        continue;
      }
      this.#pending.delete(download);
      try {
        if (failure !== null) throw new Error(failure);
        const path = await freePath(files, this.#cwd, join("downloads", name));
        this.#note(`Downloaded ${await writeNewFile(path, await download.createReadStream())}`);
      } catch (error) {
        this.#note(`The download of ${name} was not saved: ${toErrorInfo(error).message}`);
      }
      await download.delete().catch(() => {});
    }
  }
}
