/** Runs the jobs of one lane in turn, and different lanes side by side. */
export class Lanes {
  readonly #tails = new Map<string, Promise<unknown>>();

  run<Result>(lane: string, job: () => Promise<Result>): Promise<Result> {
    const result = (this.#tails.get(lane) ?? Promise.resolve()).then(job);
    const leave = (): void => {
      if (this.#tails.get(lane) === tail) this.#tails.delete(lane);
    };
    const tail = result.then(leave, leave);
    this.#tails.set(lane, tail);
    return result;
  }

  async drained(): Promise<void> {
    await Promise.all(this.#tails.values());
  }
}
