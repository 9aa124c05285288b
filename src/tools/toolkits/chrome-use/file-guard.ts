import { fileURLToPath } from "node:url";
import pLimit from "p-limit";
import type { BrowserContext } from "playwright-core";
import { RoundhouseError, toErrorInfo } from "../../../contracts/errors.ts";
import { contains } from "../../files/paths.ts";
import type { FileAccess } from "../toolkit.ts";

interface Watch {
  files: FileAccess;
  allowed: Set<string>;
  /** After one refusal the page gets no more files from outside the folder, so it cannot bury the user in dialogs. */
  refused: boolean;
}

/**
 * Holds every `file:` request of the whole browser until the session may read that file: pages, frames, pop-ups,
 * scripts and images alike. Only a call can ask for permission, so a request made between calls waits for the next.
 */
export class FileGuard {
  readonly #cwd: string;
  readonly #note: (text: string) => void;
  readonly #waiting: (() => Promise<unknown>)[] = [];
  #watch: Watch | undefined;
  readonly #inTurn = pLimit(1);

  constructor(cwd: string, note: (text: string) => void) {
    this.#cwd = cwd;
    this.#note = note;
  }

  async install(context: BrowserContext): Promise<void> {
    const devtools = await context.browser()?.newBrowserCDPSession();
    if (!devtools) throw new RoundhouseError("engine", "This browser's access to files cannot be controlled");
    devtools.on("Fetch.requestPaused", ({ requestId, request }) => {
      this.#waiting.push(() =>
        this.check(request.url).then(
          () => devtools.send("Fetch.continueRequest", { requestId }),
          (error: unknown) => {
            this.#note(`A local file was not loaded: ${toErrorInfo(error).message}`);
            return devtools.send("Fetch.failRequest", { requestId, errorReason: "AccessDenied" });
          },
        ),
      );
      this.#decide();
    });
    await devtools.send("Fetch.enable", { patterns: [{ urlPattern: "file:*" }] });
  }

  /** Asks once in a call for each file. */
  async check(url: string): Promise<void> {
    const watch = this.#watch;
    if (!watch) throw new RoundhouseError("closed", "The call has ended");
    const path = fileURLToPath(url);
    if (watch.allowed.has(path)) return;
    if (watch.refused && !contains(this.#cwd, path)) {
      throw new RoundhouseError("forbidden", `${path} was not asked for, because another file was refused`);
    }
    await watch.files.forReading(path).catch((error: unknown) => {
      watch.refused = true;
      throw error;
    });
    watch.allowed.add(path);
  }

  async during<Result>(files: FileAccess, work: () => Promise<Result>): Promise<Result> {
    this.#watch = { files, allowed: new Set(), refused: false };
    this.#decide();
    try {
      await this.#inTurn(() => {});
      return await work();
    } finally {
      await this.#inTurn(() => {});
      this.#watch = undefined;
      // A request that came during that wait may have opened a dialog, which must end within its call.
      await this.#inTurn(() => {});
    }
  }

  /** One at a time, since each may open a dialog. */
  #decide(): void {
    void this.#inTurn(async () => {
      for (let left = this.#waiting.length; left > 0 && this.#watch; left--) {
        // It fails only if the page has gone.
        await this.#waiting
          .shift()?.()
          .catch(() => {});
      }
    });
  }
}
