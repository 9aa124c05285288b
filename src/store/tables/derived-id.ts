import { createHash } from "node:crypto";

/** A short key for values that together may be longer than Postgres can index. */
export function derivedId(...parts: (string | null)[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 24);
}
