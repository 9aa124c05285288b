import { useEffect, useState } from "react";
import { formatUsd } from "../../src/contracts/money.ts";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** 12.3K */
export function formatCount(count: number): string {
  return compact.format(count);
}

/** Null is a price that is not known. */
export function formatCost(usd: number | null): string {
  return usd === null ? "unknown" : formatUsd(usd);
}

export function formatPercent(fraction: number): string {
  return `${Math.round(fraction * 100)}%`;
}

/** The two largest units: 45s, 3m 20s, 2h 5m, 6d 3h. */
export function formatDuration(ms: number): string {
  const seconds = Math.max(0, Math.ceil(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m ${seconds % 60}s`;
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** By the browser's clock, unless a zone is given. */
export function formatTime(at: number, timeZone?: string): string {
  return new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short", timeZone });
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

/** The last part of a path. */
export function baseName(path: string): string {
  return path.split(/[\\/]/).findLast(Boolean) ?? path;
}

/** The time, for a component that counts. */
export function useNow(everyMs = 1000): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return now;
}
