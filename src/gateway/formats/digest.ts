import { createHash } from "node:crypto";

/** A stable name of `length` hexadecimal digits for any text. */
export function digest(text: string, length: number): string {
  return createHash("sha256").update(text).digest("hex").slice(0, length);
}
