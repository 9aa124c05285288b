import type { z } from "zod";
import { isJsonObject, type JsonObject, tryParseJson } from "../../../contracts/json.ts";

/** A JSON Schema, as a tool gives it. */
export type Schema = z.core.JSONSchema.JSONSchema;

/** Other agents' names for the usual arguments, which models have been trained on. */
const ALIASES: ReadonlyMap<string, readonly string[]> = new Map([
  ["file_path", ["path", "file", "filename", "targetfile", "absolutepath"]],
  ["old_string", ["oldstr", "oldtext"]],
  ["new_string", ["newstr", "newtext"]],
  ["content", ["contents", "filetext", "filecontent"]],
  ["command", ["cmd"]],
]);
/** The names under which models put the arguments of a call. */
export const ARGUMENT_FIELDS = ["arguments", "parameters", "args", "input"];
const PLACEHOLDER = /^(|null|none|undefined)$/i;

/** A name without what only its style decides: case, and the marks between words. */
export function spelling(name: string): string {
  return name.toLowerCase().replace(/[_-]/g, "");
}

/** Anything that is no object is the schema that takes any value. */
export function asSchema(value: unknown): Schema {
  return isJsonObject(value) ? value : {};
}

/** A schema that names no type takes any. */
function takes(schema: Schema, type: string): boolean {
  const choices = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(choices)) return choices.some((choice) => takes(asSchema(choice), type));
  return [schema.type ?? type].flat().includes(type);
}

/** Whether the schema asks for text and nothing else. */
export function takesOnlyText({ type }: Schema): boolean {
  return type === "string";
}

function parsed(text: string): unknown {
  return tryParseJson(text.replace(/^(true|false)$/i, (word) => word.toLowerCase()));
}

function unquoted(text: string, schema: Schema): unknown {
  const value = parsed(text);
  if (Number.isInteger(value) && (takes(schema, "integer") || takes(schema, "number"))) {
    // A long id would lose its last digits.
    return Number.isSafeInteger(value) ? value : text;
  }
  if (takes(schema, value === null ? "null" : Array.isArray(value) ? "array" : typeof value)) return value;
  return takes(schema, "array") && !text.startsWith("[") ? [text] : text;
}

function valueAsMeant(given: unknown, schema: Schema): unknown {
  if (takesOnlyText(schema) && Number.isSafeInteger(given)) return String(given);
  const value = typeof given === "string" && !takes(schema, "string") ? unquoted(given, schema) : given;
  if (Array.isArray(value)) return value.map((item) => valueAsMeant(item, asSchema(schema.items)));
  return isJsonObject(value) ? argumentsAsMeant(value, schema) : value;
}

/** Whether the value stands for "none", and the schema does not take it as it is. */
function isPlaceholder(value: unknown, field: Schema): boolean {
  if (value === null) return !takes(field, "null") && !field.nullable;
  if (typeof value !== "string" || !PLACEHOLDER.test(value)) return false;
  const tooShort = value.length < (field.minLength ?? 0);
  return !takes(field, "string") || tooShort || (Array.isArray(field.enum) && !field.enum.includes(value));
}

/** The name that each unknown argument stands for, where exactly one missing argument fits and nothing else fits that. */
function namesAsMeant(given: JsonObject, schema: Schema, required: readonly unknown[]): Map<string, string> {
  const { properties = {}, additionalProperties, patternProperties } = schema;
  const unknown = Object.keys(given).filter((name) => !Object.hasOwn(asSchema(properties), name));
  const meant = new Map<string, string>();
  if (unknown.length === 0) return meant;
  for (const name of Object.keys(asSchema(properties))) {
    const isRequired = required.includes(name);
    if (Object.hasOwn(given, name) || (!isRequired && (additionalProperties || patternProperties))) continue;
    const spellings = [spelling(name), ...((isRequired && ALIASES.get(name)) || [])];
    const [fitting, ...others] = unknown.filter((candidate) => spellings.includes(spelling(candidate)));
    if (fitting !== undefined && others.length === 0) meant.set(fitting, meant.has(fitting) ? fitting : name);
  }
  return meant;
}

/**
 * Small models put numbers, booleans and lists in quotes, give one item for a list, use other agents' names, and write
 * null for what they mean to leave out. A value that the schema takes as it is never changes.
 */
export function argumentsAsMeant(given: JsonObject, schema: Schema): JsonObject {
  const required: unknown[] = [schema.required ?? []].flat();
  const [first = "", ...others] = Object.keys(given);
  const isWrapped =
    others.length === 0 && ARGUMENT_FIELDS.includes(first) && required.length > 0 && !schema.properties?.[first];
  const inner = given[first];
  if (isWrapped && !required.includes(first) && isJsonObject(inner)) return argumentsAsMeant(inner, schema);
  const meant = namesAsMeant(given, schema, required);
  const entries = Object.entries(given).flatMap(([written, value]) => {
    const name = meant.get(written) ?? written;
    const field = asSchema(schema.properties?.[name]);
    return !required.includes(name) && isPlaceholder(value, field) ? [] : [[name, valueAsMeant(value, field)]];
  });
  return Object.fromEntries(entries);
}
