import { strict as assert } from "node:assert";
import { median, takeTurns } from "../support/rounds.mjs";

/** The median leaves out the first, cold one. */
const ROUNDS = 3;
const MOST_GROWTH = 2;
const UNNOTICED_MS = 100;

/**
 * Gives the cases to run, and fails unless everything that the product `offers` has a case or a reason to be left out.
 * A case's name may go on after a comma, to tell two inputs of one command apart.
 */
export function casesFor(offers, cases, leftOut = {}) {
  const covered = new Set([...Object.keys(cases).map(subjectOf), ...Object.keys(leftOut)]);
  const missing = offers.filter((name) => !covered.has(name));
  assert(missing.length === 0, `The sweep has no input for: ${missing.join(", ")}`);
  const stale = [...covered].filter((name) => !offers.includes(name));
  assert(stale.length === 0, `The sweep names what is not there: ${stale.join(", ")}`);
  for (const [name, reason] of Object.entries(leftOut)) console.error(`  ${name} is left out: ${reason}`);
  return Object.entries(cases);
}

export const subjectOf = (name) => name.split(",")[0];

/** `time` gives the milliseconds of one checked run on a folder. Gives a row, or an `error`. */
export async function compare(work, folders, time) {
  const results = await takeTurns(folders, ROUNDS, time).catch((error) => ({ error }));
  if (results.error) return { work, error: results.error };
  const { large: ours, small: theirs } = results;
  const target = {
    text: `at most ${MOST_GROWTH}× or ${UNNOTICED_MS} ms`,
    isMet: (ratio) => ratio <= MOST_GROWTH || median(ours) <= UNNOTICED_MS,
  };
  return { work, against: "a hundredth of the data", unit: "ms", ours, theirs, target };
}
