import type { z } from "zod";

/** An HTTP error, with the status and body that the format's vendor uses for it. */
export interface ScriptedError {
  error: "rate_limit" | "overloaded" | "quota" | "auth" | "overflow" | "invalid_request" | "server";
  message?: string;
  retryAfterSeconds?: number;
}

/** An error before it is put in a vendor's words. */
export interface Failure extends Omit<ScriptedError, "error"> {
  error: ScriptedError["error"] | "not_found" | "unknown_model";
  /** The key that was sent: OpenAI quotes part of it. */
  key?: string;
  /** For an overflow. */
  sizes?: { input: number; output: number; window: number };
}

/** Thrown where the real service would refuse the request. */
export class Refusal extends Error {
  readonly failure: Failure;

  constructor(message: string, failure: Failure = { error: "invalid_request", message }) {
    super(message);
    this.failure = failure;
  }
}

export function refuse(message: string): never {
  throw new Refusal(message);
}

export function readShape<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const parsed = schema.safeParse(value);
  return parsed.success ? parsed.data : refuse(describe(parsed.error.issues, []));
}

/** Of a union's branches, the one that failed deepest is the one the sender meant. */
function describe(issues: z.core.$ZodIssue[], parent: PropertyKey[]): string {
  const issue = issues.reduce((deepest, next) => (depth(next) > depth(deepest) ? next : deepest));
  const path = [...parent, ...issue.path];
  if (issue.code === "invalid_union" && issue.errors.length > 0) return describe(issue.errors.flat(), path);
  return path.length > 0 ? `${path.join(".")}: ${issue.message}` : issue.message;
}

function depth({ path, code }: z.core.$ZodIssue): number {
  return path.length * 2 + (code === "invalid_type" ? 0 : 1);
}

export function retryAfterHeader({ retryAfterSeconds }: Failure): Record<string, string> {
  return retryAfterSeconds === undefined ? {} : { "retry-after": String(retryAfterSeconds) };
}

export function onlyFields(object: object, allowed: readonly string[], path: string): void {
  const unknown = Object.keys(object).find((field) => !allowed.includes(field));
  if (unknown !== undefined) refuse(`${path ? `${path}.` : ""}${unknown}: Extra inputs are not permitted`);
}

export function oneOf(value: unknown, allowed: readonly unknown[], path: string): void {
  if (!allowed.includes(value))
    refuse(`${path}: "${value}" is not supported for this model. Use ${allowed.join(" or ")}.`);
}

export function noRepeats(values: string[], what: string): void {
  const seen = new Set<string>();
  for (const value of values) {
    if (seen.has(value)) refuse(`${what} must be unique: '${value}' is repeated.`);
    seen.add(value);
  }
}
