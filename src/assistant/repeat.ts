import { setTimeout } from "node:timers/promises";

/** Ends early when `signal` aborts. */
export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return setTimeout(ms, undefined, { signal }).catch(() => {});
}

/** Runs `round` until `signal` aborts, with a pause after each. A round may ask for another length of pause. */
export async function repeat(
  { everyMs, signal, onError }: { everyMs: number; signal: AbortSignal; onError(error: unknown): void },
  round: () => Promise<unknown>,
): Promise<void> {
  while (!signal.aborted) {
    const asked = await round().catch((error: unknown) => signal.aborted || onError(error));
    await pause(typeof asked === "number" ? asked : everyMs, signal);
  }
}

/** Waits for `work`, but no longer than `ms`. It goes on either way. */
export async function waitAtMost(ms: number, work: Promise<unknown>): Promise<void> {
  await Promise.race([work, setTimeout(ms, undefined, { ref: false })]);
}
