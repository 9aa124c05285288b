import { withTimeLimit } from "../../../contracts/time-limit.ts";

/** What `work` gives, or undefined if it fails or takes longer. For calls into a page that may never answer. */
export function within<Result>(limitMs: number, work: Promise<Result>): Promise<Result | undefined> {
  return withTimeLimit(limitMs, work, new Error("The page does not answer")).catch(() => undefined);
}
