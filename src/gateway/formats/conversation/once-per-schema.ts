import type { JsonObject } from "../../../contracts/json.ts";
import type { Quirks } from "../../../contracts/quirks.ts";
import type { Drop } from "../format.ts";

type Dialect = Quirks["schemaDialect"];
type Fit = (schema: JsonObject, dialect: Dialect, drop: Drop) => JsonObject;

/** A tool's schema is the same object for as long as requests repeat it, so its fitted form can be too. */
export function oncePerSchema(compute: Fit): Fit {
  const known = new WeakMap<JsonObject, { dialect: Dialect; fitted: JsonObject; dropped: Map<string, string> }>();
  return (schema, dialect, drop) => {
    let result = known.get(schema);
    if (result?.dialect !== dialect) {
      const dropped = new Map<string, string>();
      result = { dialect, dropped, fitted: compute(schema, dialect, (what, why) => dropped.set(what, why)) };
      known.set(schema, result);
    }
    for (const [what, why] of result.dropped) drop(what, why);
    return result.fitted;
  };
}
