import { finished, type Readable } from "node:stream";

/** Returns `"stop"` to drop the rest, or a promise to be given no more until it settles. */
type Take = (bytes: Buffer) => "stop" | Promise<unknown> | undefined;

/**
 * Hands on all that one socket read brought as one buffer, so that it leaves in one write. A stream's iterator does
 * the same, but at the price of several ticks and promises for each of a reply's hundreds of events.
 */
export function readBatches(body: Readable, take: Take): Promise<void> {
  return new Promise((resolve, reject) => {
    let chunks: Buffer[] = [];
    const abandon = (error?: unknown): void => {
      if (error) reject(error);
      else resolve();
      body.off("data", collect).destroy();
    };
    const flush = (): void => {
      const [first] = chunks;
      if (!first) return;
      const bytes = chunks.length === 1 ? first : Buffer.concat(chunks);
      chunks = [];
      try {
        const next = take(bytes);
        if (next === "stop") abandon();
        else if (next) {
          body.pause();
          next.then(() => body.resume(), abandon);
        }
      } catch (error) {
        abandon(error);
      }
    };
    const collect = (chunk: Buffer): void => {
      if (chunks.push(chunk) === 1) process.nextTick(flush);
    };
    finished(body.on("data", collect), (error) => {
      flush();
      if (error) reject(error);
      else resolve();
    });
  });
}
