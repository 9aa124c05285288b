import type { ConfigChange } from "../contracts/config.ts";
import { isJsonObject } from "../contracts/json.ts";

type Path = ConfigChange["path"];

/** The edits that give each field of `fields` its value. Null removes a field, and undefined leaves it alone. */
export function changesAt(path: Path, fields: object = {}, current: object = {}): ConfigChange[] {
  return Object.entries(fields).flatMap(([name, value]) =>
    value === undefined ? [] : replacing([...path, name], Reflect.get(current, name), value ?? undefined),
  );
}

/** An object is changed part by part, since replacing it whole would take the comments inside it. */
function replacing(path: Path, old: unknown, value: unknown): ConfigChange[] {
  if (!isJsonObject(old) || !isJsonObject(value)) return [{ path, value }];
  const gone = Object.keys(old).filter((name) => !Object.hasOwn(value, name));
  return [
    ...Object.entries(value).map(([name, part]) => ({ path: [...path, name], value: part })),
    ...gone.map((name) => ({ path: [...path, name] })),
  ];
}
