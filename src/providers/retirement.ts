import { splitModelReference } from "../contracts/model-reference.ts";
import type { Retirement } from "../contracts/providers.ts";

/** Whether the day of a retirement has come. */
export function hasRetired(retirement: Retirement | undefined): boolean {
  return retirement !== undefined && Date.parse(retirement.date) <= Date.now();
}

/** When a model ends or ended, and what to use in its place. */
export function describeRetirement(reference: string, retirement: Retirement): { message: string; remedy: string } {
  const { providerId } = splitModelReference(reference);
  const { date, successor } = retirement;
  return {
    message: `${reference} ${hasRetired(retirement) ? "was retired" : "will be retired"} on ${date}.`,
    remedy: successor
      ? `Its successor is ${providerId}/${successor}.`
      : `\`roundhouse models ${providerId}\` lists the current models.`,
  };
}
