import type { HeaderMap } from "../exchange.ts";
import type { ErrorReport } from "./report.ts";

const SECONDS = /^\d{1,9}(\.\d+)?s?$/;
const SPOKEN_DELAY = /(?:try again|retry) (?:in|after) (?:(\d{1,3})h)?(?:(\d{1,3})m(?!s))?(\d{1,6}(?:\.\d+)?) ?(ms|s)/i;

/** How long the provider asks to be left alone, from the most exact place that says so. */
export function findRetryAfterMs(headers: HeaderMap, report: ErrorReport): number | undefined {
  const delay = fromHeaders(headers) ?? fromDetails(report) ?? fromMessage(report.message);
  return delay === undefined ? undefined : Math.ceil(delay);
}

function fromHeaders(headers: HeaderMap): number | undefined {
  // Azure sends a zero here beside a real `retry-after`.
  const milliseconds = Number(firstValue(headers["retry-after-ms"]));
  if (milliseconds > 0 && Number.isFinite(milliseconds)) return milliseconds;
  const value = firstValue(headers["retry-after"]);
  if (!value.endsWith("GMT")) return fromSeconds(value);
  // Measured on the provider's clock, so that a wrong local one changes nothing.
  const delay = Date.parse(value) - (Date.parse(firstValue(headers.date)) || Date.now());
  return Number.isNaN(delay) ? undefined : Math.max(0, delay);
}

function fromDetails({ details }: ErrorReport): number | undefined {
  return fromSeconds(details.find((detail) => detail.retryDelay !== undefined)?.retryDelay);
}

function fromMessage(message: string): number | undefined {
  const match = SPOKEN_DELAY.exec(message);
  if (!match) return undefined;
  const [, hours = 0, minutes = 0, amount, unit] = match;
  return (Number(hours) * 60 + Number(minutes)) * 60_000 + Number(amount) * (unit === "ms" ? 1 : 1000);
}

function fromSeconds(value: unknown): number | undefined {
  return typeof value === "string" && SECONDS.test(value) ? Number.parseFloat(value) * 1000 : undefined;
}

function firstValue(header: string | string[] | undefined): string {
  return ((Array.isArray(header) ? header[0] : header) ?? "").trim();
}
