import { crc32 } from "node:zlib";

/** A checksum of all that a part of a request holds but its cache markers. */
export function checksum(value: unknown): number {
  return crc32(spell(value));
}

/** Unlike JSON, it needs no pass over each string to escape it. */
function spell(value: unknown): string {
  if (typeof value !== "object" || value === null) return `${value};`;
  let text = "{";
  for (const name in value) {
    if (name !== "cache_control") text += `${name}:${spell(value[name as keyof typeof value])}`;
  }
  return `${text}}`;
}
