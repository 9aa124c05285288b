/** How long the gateway keeps at a failing model, and how it keeps the client waiting meanwhile. */
export interface RetryPolicy {
  /** Attempts on one model. Each key beyond the first adds one. */
  maxAttempts: number;
  /** A lower limit for what waiting seldom mends: a local server that is not running, or a bad certificate. */
  maxAttemptsWhenDown: number;
  /** The limit for an address that does not answer, where each attempt takes seconds. */
  maxAttemptsWhenUnanswered: number;
  /** The pause before the given retry, counted from 1. A longer `Retry-After` comes first. */
  backoffMs(retry: number): number;
  /** A model that asks for a longer pause than this is given up at once. */
  maxRetryAfterMs: number;
  /** How long the status line waits for the first content. The SDK gives up after 300 s of silence. */
  holdMs: number;
  pingIntervalMs: number;
}

/** About a minute of retries for a failing provider, and under two seconds for a local server that is not running. */
export const DEFAULT_RETRY_POLICY: Readonly<RetryPolicy> = {
  maxAttempts: 8,
  maxAttemptsWhenDown: 3,
  maxAttemptsWhenUnanswered: 2,
  backoffMs: (retry) => Math.round(Math.min(500 * 2 ** (retry - 1), 30_000) * (0.75 + Math.random() / 2)),
  maxRetryAfterMs: 120_000,
  holdMs: 240_000,
  pingIntervalMs: 15_000,
};
