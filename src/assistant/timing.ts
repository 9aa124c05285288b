import type { Task, TaskInput } from "../contracts/assistant.ts";
import { RoundhouseError } from "../contracts/errors.ts";

const DATE_AND_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?$/;

/** A time as the clock of a zone shows it. */
export function localTime(at: number, timeZone: string): string {
  const weekday = new Date(at).toLocaleDateString("en", { timeZone, weekday: "short" });
  return `${weekday} ${new Date(at).toLocaleString("sv", { timeZone }).slice(0, 16)} ${timeZone}`;
}

/** Null if there is none. */
export async function nextRun(
  { cron, timeZone }: Pick<Task, "cron" | "timeZone">,
  after: number,
): Promise<number | null> {
  return cron === null ? null : nextMatch(cron, timeZone, after);
}

export async function firstRun({ at, inMinutes, cron }: TaskInput, timeZone: string): Promise<number> {
  const now = Date.now();
  if ([at, inMinutes, cron].filter(Boolean).length !== 1)
    throw invalid("A task needs exactly one of at, inMinutes and cron");
  if (inMinutes) return now + Math.round(inMinutes * 60_000);
  const refuse = (): never => {
    throw at
      ? invalid(`"${at}" is not a date and time`, "Write it as 2030-01-31T09:00.")
      : invalid(
          `"${cron}" is not a cron expression`,
          'Give minute, hour, day, month and weekday, as in "0 9 * * 1-5".',
        );
  };
  // Croner takes a pattern with a colon for a date.
  if (at ? !DATE_AND_TIME.test(at) : cron?.includes(":")) refuse();
  const first = await nextMatch(at?.replace(" ", "T") || `${cron}`, timeZone, now).catch(refuse);
  if (first !== null) return first;
  throw invalid(`"${at || cron}" is not in the future`, `It is now ${localTime(now, timeZone)}.`);
}

async function nextMatch(pattern: string, timezone: string, after: number): Promise<number | null> {
  const { Cron } = await import("croner");
  return new Cron(pattern, { timezone, mode: "5-part" }).nextRun(new Date(after))?.getTime() ?? null;
}

function invalid(problem: string, remedy?: string): RoundhouseError {
  return new RoundhouseError("invalid_input", problem, { remedy });
}
