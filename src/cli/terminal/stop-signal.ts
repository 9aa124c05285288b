/** A launcher such as npm passes on the Ctrl-C that the terminal has already delivered. */
const ECHO_MS = 250;

export interface Stop {
  signal: AbortSignal;
  /** Ctrl-C, where a prompt has read it as a key. */
  interrupt(): void;
}

/** For the rest of the process: a first Ctrl-C or SIGTERM, a hang-up or a closed pipe asks to stop; a second forces. */
export function watchForStop(): Stop {
  const controller = new AbortController();
  const stop = (): void => controller.abort();
  let firstAt: number | undefined;
  const interrupt = (): void => {
    firstAt ??= Date.now();
    if (Date.now() - firstAt > ECHO_MS) process.exit(1);
    stop();
  };
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt).on("SIGHUP", stop);
  for (const output of [process.stdout, process.stderr]) output.on("error", stop);
  return { signal: controller.signal, interrupt };
}
