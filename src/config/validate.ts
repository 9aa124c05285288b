import { z } from "zod";
import { type Config, configSchema } from "../contracts/config.ts";
import { RoundhouseError } from "../contracts/errors.ts";
import { nearestNames } from "./nearest.ts";

export type ConfigPath = readonly (string | number)[];

interface Problem {
  path: ConfigPath;
  message: string;
}

const MAX_PROBLEMS = 10;

export function validateConfig(input: unknown, locate: (path: ConfigPath) => string): Config {
  return validate(configSchema, input, locate);
}

/** Fills in the defaults, or throws an error with a line for each bad field. */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  locate: (path: ConfigPath) => string,
): z.output<Schema> {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const lines = parsed.error.issues
    .slice(0, MAX_PROBLEMS)
    .flatMap((issue) => problemsOf(schema, issue))
    .slice(0, MAX_PROBLEMS)
    .map(({ path, message }) => [locate(path), fieldName(path), message].filter(Boolean).join(": "));
  throw new RoundhouseError("invalid_config", lines.join("\n"));
}

export function fieldName(path: ConfigPath): string {
  // A name this long is more likely a key pasted in the wrong place.
  return z.core.toDotPath(path.map((part) => (typeof part === "string" && /^[\w-]{32,}$/.test(part) ? "…" : part)));
}

function problemsOf(schema: z.ZodType, issue: z.core.$ZodIssue): Problem[] {
  const path = issue.path.filter((part) => typeof part !== "symbol");
  if (issue.code !== "unrecognized_keys") {
    const { message } = (issue.code === "invalid_key" && issue.issues[0]) || issue;
    return [{ path, message: message.replace(/^Invalid (input|option): /, "") }];
  }
  const known = fieldsAt(schema, path);
  return issue.keys.slice(0, MAX_PROBLEMS).map((key) => {
    const [nearest] = nearestNames(key, known);
    const hint = nearest ? `Did you mean "${nearest}"?` : `The fields here are ${known.join(", ")}.`;
    return { path: [...path, key], message: `unknown field. ${hint}` };
  });
}

/** The names that the object at `path` may have. */
function fieldsAt(schema: z.core.$ZodType, path: ConfigPath): string[] {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault) {
    return fieldsAt(schema.unwrap(), path);
  }
  const [first, ...rest] = path;
  if (schema instanceof z.ZodRecord) return fieldsAt(schema.valueType, rest);
  if (schema instanceof z.ZodArray) return fieldsAt(schema.element, rest);
  if (!(schema instanceof z.ZodObject)) return [];
  return first === undefined ? Object.keys(schema.shape) : fieldsAt(schema.shape[first], rest);
}
