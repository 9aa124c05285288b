import { isJsonObject, type JsonObject } from "../../contracts/json.ts";
import type { OmittedField } from "./exchange.ts";
import type { Drop } from "./format.ts";

/** A copy of the body without those fields. An object that they leave empty goes too. */
export function omitFields(body: JsonObject, fields: readonly OmittedField[], drop: Drop): JsonObject {
  function without(object: JsonObject, [name = "", ...rest]: string[], field: OmittedField): JsonObject {
    const value = object[name];
    if (rest.length > 0) {
      if (!isJsonObject(value)) return object;
      const inner = without(value, rest, field);
      return { ...object, [name]: Object.values(inner).some((each) => each !== undefined) ? inner : undefined };
    }
    if (value === undefined || (field.value !== undefined && field.value !== JSON.stringify(value))) return object;
    drop(field.path, "the provider refused it");
    return { ...object, [name]: undefined };
  }
  return fields.reduce((kept, field) => without(kept, field.path.split("."), field), body);
}
