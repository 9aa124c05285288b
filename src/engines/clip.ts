// Sizes are in UTF-8 bytes, which follow tokens far better than characters do outside English.

const NOTE_BYTES = 40;

/** The start and the end of a text of `total` bytes, within `maxBytes`. */
export function joinEnds(head: Buffer, tail: Buffer, total: number, maxBytes: number): string {
  const half = Math.max(Math.floor((maxBytes - NOTE_BYTES) / 2), 1);
  const start = head.toString("utf8", 0, half).replace(/\uFFFD$/, "");
  const end = tail.toString("utf8", tail.length - half).replace(/^\uFFFD{1,3}/, "");
  return `${start}\n[… ${total - 2 * half} bytes left out …]\n${end}`;
}

/** Leaves out the middle of a text that is too long, and says so. */
export function clip(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const bytes = Buffer.from(text);
  return joinEnds(bytes, bytes, bytes.length, maxBytes);
}
