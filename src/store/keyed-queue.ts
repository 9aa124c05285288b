/** Runs the jobs of one queue in turn, and different queues side by side. */
export class KeyedQueue {
  readonly #tails = new Map<string, Promise<unknown>>();

  run<Result>(queue: string, job: () => Promise<Result>): Promise<Result> {
    const result = (this.#tails.get(queue) ?? Promise.resolve()).then(job);
    const leave = (): void => {
      if (this.#tails.get(queue) === tail) this.#tails.delete(queue);
    };
    const tail = result.then(leave, leave);
    this.#tails.set(queue, tail);
    return result;
  }

  async drained(): Promise<void> {
    await Promise.all(this.#tails.values());
  }
}
