import { RoundhouseError } from "../../../contracts/errors.ts";
import { isJsonObject, type JsonObject } from "../../../contracts/json.ts";
import type { Quirks } from "../../../contracts/quirks.ts";
import type { Drop } from "../format.ts";

/** Keywords whose value is a schema or a list of them, and those whose value maps names to schemas. */
const SUBSCHEMAS = new Set(
  `items prefixItems additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames
   allOf anyOf oneOf not if then else`.split(/\s+/),
);
const SCHEMA_MAPS = new Set(["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"]);

/** A server that compiles schemas into a grammar fails on large repetitions and on most patterns. */
const GRAMMAR_BREAKERS = new Set(["minLength", "maxLength", "minItems", "maxItems", "pattern"]);

/** JavaScript syntax that Python's `re` refuses: some escapes, named groups, `[^]`, and most lookbehinds. */
const NOT_PYTHON = /\\[ceghijklmopqyzCE-RTVXY]|\\u\{|\(\?<|\[\^?\]|\\[wdsWDS]-[^\]]*[^\]\\]\]/;

/** Inlining can double a schema at each level. */
const MAX_INLINED_REFS = 2000;
const MAX_REF_DEPTH = 16;

interface Walk {
  root: JsonObject;
  dialect: Quirks["schemaDialect"];
  drop: Drop;
  /** The references being inlined, outermost first. */
  refs: string[];
  inlined: number;
}

/** Rewrites keywords, only ever at schema positions: property names and the data in `default` or `const` stay. */
export function fitSchema(root: JsonObject, dialect: Quirks["schemaDialect"], drop: Drop): JsonObject {
  return fitNode(root, { root, dialect, drop, refs: [], inlined: 0 }) as JsonObject;
}

/** Providers take only a plain object as a tool's arguments, so choices at the top merge into one. */
export function toObjectSchema(root: JsonObject, drop: Drop): JsonObject {
  if (root.type === "object" && !root.anyOf && !root.oneOf && !root.allOf && !root.$ref) return root;
  const { anyOf, oneOf, allOf, $ref, ...rest } = root;
  const branches = (list: unknown): JsonObject[] =>
    [list]
      .flat()
      .filter(isJsonObject)
      .map((branch) => (typeof branch.$ref === "string" ? resolvePointer(root, branch.$ref) : branch))
      .filter(isJsonObject);
  if (anyOf || oneOf) drop("anyOf or oneOf at the top of a tool schema", "providers take only a plain object there");
  const always = [rest, ...branches({ $ref }), ...branches(allOf)];
  const variants = new Map<string, unknown[]>();
  for (const { properties } of [...always, ...branches(anyOf), ...branches(oneOf)]) {
    for (const [name, schema] of Object.entries(properties ?? {})) {
      variants.set(name, [...(variants.get(name) ?? []), schema]);
    }
  }
  const properties = Object.fromEntries(
    [...variants].map(([name, all]) => [name, all.length > 1 ? { anyOf: all } : all[0]]),
  );
  return {
    ...rest,
    type: "object",
    properties,
    required: [...new Set(always.flatMap(({ required }) => required ?? []))],
  };
}

function fitNode(node: unknown, walk: Walk): unknown {
  if (Array.isArray(node)) return node.map((item) => fitNode(item, walk));
  if (!isJsonObject(node)) return node;
  if (walk.dialect === "inlined" && typeof node.$ref === "string") return inlineRef(node, node.$ref, walk);
  const fitted: JsonObject = { ...node };
  for (const keyword in node) {
    const value = node[keyword];
    if (isUnwanted(keyword, value, walk)) delete fitted[keyword];
    else if (SUBSCHEMAS.has(keyword)) fitted[keyword] = fitNode(value, walk);
    else if (SCHEMA_MAPS.has(keyword) && isJsonObject(value)) fitted[keyword] = fitMap(value, walk);
  }
  // OpenAI refuses an array that does not say what it holds.
  if (fitted.type === "array") fitted.items ??= {};
  return walk.dialect === "inlined" ? moveTypeIntoBranches(fitted) : fitted;
}

function fitMap(schemas: JsonObject, walk: Walk): JsonObject {
  const fitted = { ...schemas };
  for (const name in schemas) fitted[name] = fitNode(schemas[name], walk);
  return fitted;
}

function isUnwanted(keyword: string, value: unknown, { dialect, drop }: Walk): boolean {
  if (keyword === "$schema") return true;
  if (dialect === "inlined" && (keyword === "$defs" || keyword === "definitions")) return true;
  const refused =
    (dialect === "grammar" && GRAMMAR_BREAKERS.has(keyword)) ||
    (keyword === "pattern" && !isPortablePattern(value)) ||
    (keyword === "patternProperties" && isJsonObject(value) && !Object.keys(value).every(isPortablePattern));
  if (refused) drop(`schema keyword ${keyword}`, "the provider cannot compile it");
  return refused;
}

function isPortablePattern(pattern: unknown): boolean {
  return typeof pattern === "string" && !NOT_PYTHON.test(pattern.replaceAll("\\\\", "_"));
}

function inlineRef({ $ref: _, ...siblings }: JsonObject, ref: string, walk: Walk): unknown {
  if (++walk.inlined > MAX_INLINED_REFS) {
    throw new RoundhouseError("invalid_input", `A schema expands to more than ${MAX_INLINED_REFS} references`, {
      remedy: "Simplify the tool's schema, or use a provider that takes $ref.",
    });
  }
  const found = resolvePointer(walk.root, ref);
  if (!isJsonObject(found) || walk.refs.includes(ref) || walk.refs.length >= MAX_REF_DEPTH) {
    walk.drop("schema keyword $ref", "it is recursive or points outside the schema");
    return fitNode({ type: (isJsonObject(found) && found.type) || "object", ...siblings }, walk);
  }
  walk.refs.push(ref);
  const inlined = fitNode({ ...found, ...siblings }, walk);
  walk.refs.pop();
  return inlined;
}

function resolvePointer(root: JsonObject, ref: string): unknown {
  const [start, ...steps] = ref.split("/");
  let node: unknown = start === "#" ? root : undefined;
  for (const step of steps) {
    node = (node as JsonObject | undefined)?.[step.replaceAll("~1", "/").replaceAll("~0", "~")];
  }
  return node;
}

function moveTypeIntoBranches(schema: JsonObject): JsonObject {
  const { type, anyOf, ...rest } = schema;
  if (type === undefined || !Array.isArray(anyOf)) return schema;
  const branches = anyOf.map((branch) => (isJsonObject(branch) ? moveTypeIntoBranches({ type, ...branch }) : branch));
  return { ...rest, anyOf: branches };
}

/** Whether OpenAI's strict mode takes the schema: every object is closed and requires all its properties. */
export function isStrictSchema(schema: unknown): boolean {
  if (Array.isArray(schema)) return schema.every(isStrictSchema);
  if (!isJsonObject(schema)) return true;
  if (schema.allOf || schema.oneOf || schema.not || !(schema.type || schema.anyOf || schema.$ref)) return false;
  if (schema.type === "object" || schema.properties) {
    const required = new Set(Array.isArray(schema.required) ? schema.required : []);
    const complete = Object.keys(schema.properties ?? {}).every((name) => required.has(name));
    if (!complete || schema.additionalProperties !== false) return false;
  }
  return Object.entries(schema).every(([keyword, value]) => {
    if (SCHEMA_MAPS.has(keyword)) return isStrictSchema(Object.values(value ?? {}));
    return !SUBSCHEMAS.has(keyword) || isStrictSchema(value);
  });
}
