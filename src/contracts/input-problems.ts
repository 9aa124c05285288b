import type { z } from "zod";

type Issue = z.core.$ZodIssue;

const FIELD_NAMES: Readonly<Record<string, string>> = {
  cwd: "folder",
  baseUrl: "address",
  apiKey: "key",
  id: "name",
  dayUsd: "daily cap",
  sessionUsd: "session cap",
};
/** How zod's own messages begin. Any other was written for people. */
const STOCK_MESSAGE = /^(Invalid|Too (big|small)|Unrecognized)/;
const UNITS: Readonly<Record<string, string>> = { string: " characters", array: " entries" };

function fieldOf({ path }: Issue): string {
  const name = path.findLast((part) => typeof part === "string") ?? "input";
  return Object.hasOwn(FIELD_NAMES, name) ? `${FIELD_NAMES[name]}` : name.replace(/[A-Z]/g, " $&").toLowerCase();
}

function faultOf(issue: Issue): string {
  if (!STOCK_MESSAGE.test(issue.message)) return `cannot be used: ${issue.message.replace(/\.$/, "")}`;
  if (issue.code === "too_big") {
    const unit = UNITS[issue.origin];
    return `may ${unit ? "have" : "be"} at most ${issue.maximum.toLocaleString("en")}${unit ?? ""}`;
  }
  if (issue.code === "too_small") {
    const unit = UNITS[issue.origin];
    if (unit) return issue.minimum === 1 ? "cannot be empty" : `needs at least ${issue.minimum}${unit}`;
    return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
  }
  if (issue.code === "invalid_value") return `must be one of ${issue.values.join(", ")}`;
  if (issue.code === "invalid_format" && issue.format === "url") return "must start with http:// or https://";
  return "is not valid";
}

/** What is wrong with an input, in sentences for the person who filled in a form. */
export function inPlainWords(issues: Issue[]): string {
  return [...new Set(issues.map((issue) => `The ${fieldOf(issue)} ${faultOf(issue)}.`))].join(" ");
}
