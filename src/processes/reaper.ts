import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Logger } from "../contracts/logger.ts";
import { endProcessTree, hasMembers, type ProcessTreeRecord, TREE_VARIABLE } from "./end-process-tree.ts";
import type { WatchdogMessage } from "./watchdog.ts";
import { WatchdogProcess } from "./watchdog-process.ts";

/** A child process with all that it starts. Until it is ended or released, it dies with the host. */
export interface ProcessTree {
  /** To lay over the first process's environment. */
  readonly env: Record<string, string>;
  /** Names the first process, once it has been spawned. */
  adopt(child: ChildProcess): void;
  /** Whether any of them still runs. It never rejects. */
  hasMembers(): Promise<boolean>;
  /** Ends every member. It never rejects. */
  end(): Promise<void>;
  /** Lets the members that are left live on. */
  release(): void;
}

/** Sees to it that no child process outlives the host, even after `kill -9`. */
export class Reaper {
  readonly #logger: Logger;
  readonly #trees = new Map<string, ProcessTreeRecord>();
  #watchdog: WatchdogProcess | undefined;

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
      hasMembers: () => hasMembers(id).catch(() => false),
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
    this.#watchdog?.close(this.#trees.size > 0);
    this.#watchdog = undefined;
    this.#trees.clear();
  }

  #tell(message: WatchdogMessage): void {
    const messages = this.#watchdog?.alive ? [message] : [...this.#trees.values()];
    if (!this.#watchdog?.alive) this.#watchdog = new WatchdogProcess(this.#logger);
    for (const each of messages) this.#watchdog.tell(each);
  }
}
