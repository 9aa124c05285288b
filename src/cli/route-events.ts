import type { RouteEvent } from "../gateway/route.ts";
import { plainText } from "./plain-text.ts";

/** Tells on stderr what a client of the gateway cannot see: retries, changes of model and notices. */
export function showRouteEvent(event: RouteEvent): void {
  const line = describe(event);
  if (line) console.error(plainText(line));
}

function describe(event: RouteEvent): string | undefined {
  if (event.type === "retry") {
    const atOnce = event.told ? "again, and telling it so" : "another key";
    const next = event.delayMs > 0 ? `again in ${(event.delayMs / 1000).toFixed(1)} s` : atOnce;
    return `${event.error} Trying ${next} (attempt ${event.attempt + 1} of ${event.maxAttempts}).`;
  }
  if (event.type === "fallback") return `${event.reason} ${event.skipped ? "Passing over" : "Moving to"} ${event.to}.`;
  return event.type === "notice" ? event.text : undefined;
}
