import type { ConfigChange } from "../contracts/config.ts";

type Path = ConfigChange["path"];

/** The edits that give each field of `fields` its value. Null removes a field, and undefined leaves it alone. */
export function changesAt(path: Path, fields: object = {}, current: object = {}): ConfigChange[] {
  return Object.entries(fields).flatMap(([name, value]) =>
    value === undefined ? [] : replacing([...path, name], Reflect.get(current, name), value ?? undefined),
  );
}

/** A list or an object is changed part by part, since replacing it whole would take the comments inside it. */
function replacing(path: Path, old: unknown, value: unknown): ConfigChange[] {
  if (!isCompound(old) || !isCompound(value)) return [{ path, value }];
  const place = (name: string): Path => [...path, Array.isArray(old) ? Number(name) : name];
  const gone = Object.keys(old).filter((name) => !Object.hasOwn(value, name));
  return [
    ...Object.entries(value).map(([name, part]) => ({ path: place(name), value: part })),
    ...gone.reverse().map((name) => ({ path: place(name) })),
  ];
}

function isCompound(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}
