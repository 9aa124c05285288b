import { isJsonObject, type JsonObject } from "../contracts/json.ts";
import { refuse } from "./refusal.ts";

const NAMED_SCHEMAS = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const NESTED_SCHEMAS = [
  ...["items", "prefixItems", "contains", "additionalProperties", "propertyNames"],
  ...["anyOf", "oneOf", "allOf", "not", "if", "then", "else"],
];

/** The fields of Gemini's own `Schema` message. */
const OPENAPI_KEYWORDS = new Set([
  ...["type", "format", "title", "description", "nullable", "enum", "default", "example", "anyOf", "pattern"],
  ...["items", "minItems", "maxItems", "minimum", "maximum", "minLength", "maxLength"],
  ...["properties", "required", "minProperties", "maxProperties", "propertyOrdering"],
]);

/** Property escapes, `\u{…}`, control escapes, and JavaScript's named groups and empty classes. */
const NOT_PYTHON = /\\[pPck]|\\u\{|\(\?<[A-Za-z_]|\[\^\](?!.*\])/;

/** Each looks at one schema, not at those within it, and names its fault. */
const RULES = {
  "python-patterns": ({ pattern }) =>
    typeof pattern === "string" && NOT_PYTHON.test(pattern.replaceAll("\\\\", "")) && `'${pattern}' is not a 'regex'`,
  "array-items": ({ type, items }) => type === "array" && items === undefined && "array schema missing items",
  "no-length-bounds": ({ minLength, maxLength }) =>
    [minLength, maxLength].some((bound) => Number(bound) > 1000) && "failed to parse grammar: too many repetitions",
  "bare-branches": (schema) => {
    if (schema.anyOf && schema.type) return "when using anyOf, type should be defined in anyOf items";
    if (typeof schema.$ref !== "string") return false;
    if (!schema.$ref.startsWith("#/$defs/")) return "references must start with #/$defs/";
    return Object.keys(schema).length > 1 && "conflicting keywords found after $ref expansion";
  },
  strict: ({ type, properties, required, additionalProperties }) => {
    if (type !== "object") return false;
    if (additionalProperties !== false) return "'additionalProperties' is required to be supplied and to be false";
    const missing = Object.keys(properties ?? {}).find((name) => !(Array.isArray(required) && required.includes(name)));
    return missing !== undefined && `'required' must include every key in properties. Missing '${missing}'`;
  },
  openapi: (schema) => {
    const unknown = Object.keys(schema).find((keyword) => !OPENAPI_KEYWORDS.has(keyword));
    if (unknown) return `Unknown name "${unknown}": Cannot find field`;
    return Array.isArray(schema.type) && 'Unknown name "type": Proto field is not repeating, cannot start list';
  },
} satisfies Record<string, (schema: JsonObject) => string | false>;

export type SchemaRule = keyof typeof RULES;

export function checkSchema(schema: unknown, rules: SchemaRule[], owner: string): void {
  if (!isJsonObject(schema) || rules.length === 0) return;
  for (const rule of rules) {
    const fault = RULES[rule](schema);
    if (fault) refuse(`Invalid schema for ${owner}: ${fault}.`);
  }
  for (const [keyword, value] of Object.entries(schema)) {
    if (typeof value !== "object" || value === null) continue;
    const named = NAMED_SCHEMAS.includes(keyword);
    if (!named && !NESTED_SCHEMAS.includes(keyword)) continue;
    for (const inner of named || Array.isArray(value) ? Object.values(value) : [value])
      checkSchema(inner, rules, owner);
  }
}

/** A tool's arguments are always one plain object. */
export function checkToolSchema(schema: unknown, rules: SchemaRule[], tool: string): void {
  const owner = `function '${tool}'`;
  if (!isJsonObject(schema) || schema.type !== "object" || schema.anyOf || schema.oneOf || schema.allOf) {
    refuse(`Invalid schema for ${owner}: it must have type 'object' and no oneOf, allOf or anyOf at the top level.`);
  }
  checkSchema(schema, rules, owner);
}
