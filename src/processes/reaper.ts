import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import type { Logger } from "../contracts/logger.ts";
import { endProcessTree, type ProcessTreeRecord, TREE_VARIABLE } from "./end-process-tree.ts";
import type { WatchdogMessage } from "./watchdog.ts";

/** A child process with all that it starts. Until it is ended or released, it dies with the host. */
export interface ProcessTree {
  /** To lay over the first process's environment. */
  readonly env: Record<string, string>;
  /** Names the first process, once it has been spawned. */
  adopt(child: ChildProcess): void;
  /** Ends every member. It never rejects. */
  end(): Promise<void>;
  /** Lets the members that are left live on. */
  release(): void;
}

/** Sees to it that no child process outlives the host, even after `kill -9`. */
export class Reaper {
  readonly #logger: Logger;
  readonly #trees = new Map<string, ProcessTreeRecord>();
  #watchdog: ChildProcess | undefined;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  /** `scratchFolder` is removed when the tree ends, also after a killed host. */
  newTree(scratchFolder?: string): ProcessTree {
    const id = randomUUID();
    const note = (pid?: number): void => {
      const record = { id, pid, scratchFolder };
      this.#trees.set(id, record);
      this.#tell(record);
    };
    const release = (): void => {
      if (this.#trees.delete(id)) this.#tell({ id, released: true });
    };
    note();
    return {
      env: { [TREE_VARIABLE]: id },
      adopt: (child) => {
        note(child.pid);
        // Its number may go to a stranger.
        child.once("exit", () => this.#trees.has(id) && note());
      },
      end: async () => {
        const record = this.#trees.get(id);
        if (record)
          await endProcessTree(record).catch((err) => this.#logger.warn({ err }, "could not end child processes"));
        release();
      },
      release,
    };
  }

  /** The watchdog ends the trees that are left, and exits. */
  close(): void {
    this.#trees.clear();
    this.#watchdog?.stdin?.end();
    this.#watchdog = undefined;
  }

  #tell(message: WatchdogMessage): void {
    const messages = this.#watchdog ? [message] : [...this.#trees.values()];
    this.#watchdog ??= this.#startWatchdog();
    this.#watchdog.stdin?.write(messages.map((each) => `${JSON.stringify(each)}\n`).join(""));
  }

  #startWatchdog(): ChildProcess {
    const script = createRequire(import.meta.url).resolve("#dist/processes/watchdog.js");
    const watchdog = spawn(process.execPath, [script], {
      env: { ELECTRON_RUN_AS_NODE: "1" },
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
      windowsHide: true,
    });
    const forget = (): void => {
      if (this.#watchdog === watchdog) this.#watchdog = undefined;
    };
    watchdog.on("error", (err) => this.#logger.warn({ err }, "the watchdog failed")).on("close", forget);
    watchdog.unref();
    (watchdog.stdin as Socket).on("error", forget).unref();
    return watchdog;
  }
}
