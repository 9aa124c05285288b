import type { z } from "zod";
import { isJsonObject, type JsonObject } from "../contracts/json.ts";

export type Schema = z.core.JSONSchema.JSONSchema;

export function asSchema(value: unknown): Schema {
  return isJsonObject(value) ? value : {};
}

/** A schema that names no type takes any. */
function takes(schema: Schema, type: string): boolean {
  const choices = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(choices)) return choices.some((choice) => takes(asSchema(choice), type));
  return [schema.type ?? type].flat().includes(type);
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^(true|false)$/i, (word) => word.toLowerCase()));
  } catch {
    return undefined;
  }
}

function unquoted(text: string, schema: Schema): unknown {
  const value = parsed(text);
  if (Number.isInteger(value) && (takes(schema, "integer") || takes(schema, "number"))) {
    // A long id would lose its last digits.
    return Number.isSafeInteger(value) ? value : text;
  }
  if (value !== null && takes(schema, Array.isArray(value) ? "array" : typeof value)) return value;
  return takes(schema, "array") && !text.startsWith("[") ? [text] : text;
}

function valueAsMeant(given: unknown, schema: Schema): unknown {
  const value = typeof given === "string" && !takes(schema, "string") ? unquoted(given, schema) : given;
  if (Array.isArray(value)) return value.map((item) => valueAsMeant(item, asSchema(schema.items)));
  return isJsonObject(value) ? argumentsAsMeant(value, schema) : value;
}

/**
 * Small models put numbers, booleans and lists in quotes, give one item for a list, and write null for what they mean
 * to leave out. A value that the schema takes as it is never changes.
 */
export function argumentsAsMeant(given: JsonObject, { properties, required }: Schema): JsonObject {
  const entries = Object.entries(given).flatMap(([name, value]) => {
    const field = asSchema(properties?.[name]);
    const leftOut = value === null && !takes(field, "null") && !field.nullable && ![required].flat().includes(name);
    return leftOut ? [] : [[name, valueAsMeant(value, field)]];
  });
  return Object.fromEntries(entries);
}
