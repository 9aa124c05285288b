import type { ToolOutput } from "../../../contracts/events.ts";

const IMAGE_TYPES: [RegExp, string][] = [
  [/^89504e47/, "image/png"],
  [/^ffd8ff/, "image/jpeg"],
  [/^474946383[79]61/, "image/gif"],
  [/^52494646.{8}57454250/, "image/webp"],
];
/** Five megabytes as base64, the least that a provider allows. */
const MAX_IMAGE_BYTES = 3_750_000;

/** By its first bytes: a provider refuses an image under the wrong type, in this request and every later one. */
export function imageFrom(bytes: Buffer): ToolOutput | undefined {
  const mediaType = IMAGE_TYPES.find(([start]) => start.test(bytes.toString("hex", 0, 12)))?.[1];
  if (!mediaType || bytes.length > MAX_IMAGE_BYTES) return undefined;
  return { type: "image", mediaType, data: bytes.toString("base64") };
}
