import type { IncomingHttpHeaders } from "node:http";
import type { QuotaWindows } from "../contracts/models.ts";

/** The subscription's 5-hour and 7-day windows, from a reply's headers. Undefined if it tells of neither. */
export function readQuotaWindows(headers: IncomingHttpHeaders): QuotaWindows | undefined {
  const fiveHour = readWindow(headers, "5h");
  const sevenDay = readWindow(headers, "7d");
  if (!fiveHour && !sevenDay) return undefined;
  return { ...(fiveHour && { fiveHour }), ...(sevenDay && { sevenDay }) };
}

function readWindow(headers: IncomingHttpHeaders, span: string): QuotaWindows["fiveHour"] {
  const read = (field: string): string => String(headers[`anthropic-ratelimit-unified-${span}-${field}`] ?? "");
  const utilization = Number.parseFloat(read("utilization"));
  if (!Number.isFinite(utilization)) return undefined;
  const resetsAt = Number(read("reset")) * 1000;
  const status = read("status");
  return {
    utilization: Math.min(Math.max(utilization, 0), 1),
    ...(Number.isFinite(resetsAt) && resetsAt > 0 && { resetsAt }),
    ...(status && { status }),
  };
}
