/** What `work` gives, or a rejection with `late` if it takes longer. The work itself is not stopped. */
export async function withTimeLimit<Result>(limitMs: number, work: Promise<Result>, late: Error): Promise<Result> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const limit = new Promise<never>((_, reject) => {
    timer = setTimeout(reject, limitMs, late);
  });
  return Promise.race([work, limit]).finally(() => clearTimeout(timer));
}

export function unlessAborted<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
