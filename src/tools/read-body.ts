import type { Readable } from "node:stream";
import { RoundhouseError } from "../contracts/errors.ts";

export async function readBody(body: Readable, maxMegabytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > maxMegabytes * 2 ** 20) throw new RoundhouseError("too_large", `The reply is over ${maxMegabytes} MB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
