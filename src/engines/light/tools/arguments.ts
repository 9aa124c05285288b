import { isJsonObject, type JsonObject } from "../../../contracts/json.ts";

/**
 * Small models write null for an argument that they mean to leave out, put numbers, switches and lists in quotes, and
 * give one item for a list. Where the schema leaves no doubt, this is what they meant.
 */
export function asMeant({ properties }: JsonObject, given: JsonObject): JsonObject {
  const entries = Object.entries(given).flatMap(([name, value]) => {
    const schema = isJsonObject(properties) ? properties[name] : undefined;
    const type = isJsonObject(schema) && !schema.nullable ? schema.type : undefined;
    if (typeof type !== "string" || type === "null") return [[name, value]];
    return value === null ? [] : [[name, typeof value === "string" ? unquoted(value, type) : value]];
  });
  return Object.fromEntries(entries);
}

function unquoted(text: string, type: string): unknown {
  if (type === "string") return text;
  const value = parsed(type === "boolean" ? text.toLowerCase() : text);
  if (type === "array") return Array.isArray(value) ? value : [text];
  return value !== null && typeof value === (type === "integer" ? "number" : type) ? value : text;
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
