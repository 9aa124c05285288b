import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import { channelOf } from "../../contracts/event-types.ts";
import type { Logger } from "../../contracts/logger.ts";
import type { Router } from "../router.ts";

/** Keeps proxies from closing a quiet stream, and lets both ends notice a dead one. */
const HEARTBEAT_MS = 15_000;

/** Each event waits for the socket to take the one before, so a slow reader only falls behind. */
export async function eventStream(context: Context, router: Router, logger: Logger): Promise<Response> {
  const { req } = context;
  const sessionId = req.query("session");
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, req.raw.signal]);
  // A reconnecting EventSource repeats its URL, so the header is the newer of the two.
  const events = await router.openStream(
    { sessionId, after: req.header("last-event-id") || req.query("after") },
    signal,
  );
  context.header("x-accel-buffering", "no");
  return streamSSE(context, async (stream) => {
    stream.onAbort(() => stop.abort());
    const heartbeat = setInterval(() => void stream.write(":\n\n"), HEARTBEAT_MS).unref();
    try {
      await stream.write(":\n\n");
      for await (const event of events) {
        const id = sessionId !== undefined && event.seq !== undefined ? `id: ${event.seq}\n` : "";
        await stream.write(`event: ${channelOf(event)}\n${id}data: ${JSON.stringify(event)}\n\n`);
      }
    } catch (error) {
      // The client reconnects and goes on from its last number.
      logger.warn({ sessionId, err: error }, "an event stream was ended");
    } finally {
      clearInterval(heartbeat);
      stop.abort();
    }
  });
}
