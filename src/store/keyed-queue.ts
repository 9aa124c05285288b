import pLimit, { type LimitFunction } from "p-limit";

/** Runs the jobs of one queue in turn, and different queues side by side. */
export class KeyedQueue {
  readonly #queues = new Map<string, LimitFunction>();

  run<Result>(name: string, job: () => Promise<Result>): Promise<Result> {
    const queue = this.#queues.get(name) ?? pLimit(1);
    this.#queues.set(name, queue);
    return queue(async () => {
      try {
        return await job();
      } finally {
        if (queue.pendingCount === 0) this.#queues.delete(name);
      }
    });
  }

  async drained(): Promise<void> {
    await Promise.all([...this.#queues.keys()].map((name) => this.run(name, async () => {})));
  }
}
