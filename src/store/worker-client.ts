import type { Worker } from "node:worker_threads";
import { RoundhouseError } from "../contracts/errors.ts";
import type { StoreChange } from "./store.ts";
import type { WorkerMessage, WorkerRequest } from "./worker-protocol.ts";

interface PendingCall {
  resolve(value: unknown): void;
  reject(error: RoundhouseError): void;
}

/** The host's end of the store's thread. The thread keeps the process alive only while a call is pending. */
export class WorkerClient {
  readonly #worker: Worker;
  readonly #pending = new Map<number, PendingCall>();
  readonly #watchers = new Set<{ listener(change: StoreChange): void }>();
  #lastId = 0;
  #refusal: RoundhouseError | undefined;
  #closing: Promise<void> | undefined;

  constructor(worker: Worker) {
    this.#worker = worker;
    worker.on("message", (text: string) => this.#receive(JSON.parse(text)));
    worker.on("error", (error) => this.#fail(error.message));
    worker.on("exit", (code) => this.#fail(`exit code ${code}`));
  }

  request<Value>(request: WorkerRequest): Promise<Value> {
    return new Promise((resolve, reject) => {
      if (this.#refusal) throw this.#refusal;
      const id = ++this.#lastId;
      try {
        this.#worker.postMessage({ id, request });
      } catch (cause) {
        throw new RoundhouseError("invalid_input", "The value is not plain data, or is nested too deeply to store.", {
          cause,
        });
      }
      this.#pending.set(id, { resolve, reject });
      this.#worker.ref();
    });
  }

  watch(listener: (change: StoreChange) => void): () => void {
    const watcher = { listener };
    this.#watchers.add(watcher);
    return () => void this.#watchers.delete(watcher);
  }

  /** Calls already made finish first. */
  close(): Promise<void> {
    this.#closing ??= this.#shutDown();
    return this.#closing;
  }

  async #shutDown(): Promise<void> {
    const closed = this.#refusal ? undefined : this.request({ type: "close" });
    this.#refusal = new RoundhouseError("closed", "The store is closed.");
    this.#watchers.clear();
    try {
      await closed;
    } finally {
      await this.#worker.terminate();
    }
  }

  #receive(message: WorkerMessage): void {
    if ("changes" in message) {
      for (const change of message.changes) for (const { listener } of this.#watchers) listener(change);
      return;
    }
    const call = this.#pending.get(message.id);
    this.#pending.delete(message.id);
    if (this.#pending.size === 0 && !this.#closing) this.#worker.unref();
    if (message.error) call?.reject(RoundhouseError.from(message.error));
    else call?.resolve(message.value);
  }

  #fail(reason: string): void {
    this.#refusal ??= new RoundhouseError("storage", `The store's thread stopped: ${reason}`, {
      remedy: "Restart Roundhouse. Everything that was acknowledged is saved.",
    });
    for (const call of this.#pending.values()) call.reject(this.#refusal);
    this.#pending.clear();
  }
}
