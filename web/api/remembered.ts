import { Observable, useObservable } from "./observable.ts";

const PREFIX = "roundhouse.kept.";

/** A value that outlives a reload, and is alike in all of this browser's tabs. */
class Remembered<Value> {
  readonly #key: string;
  readonly #initial: Value;
  readonly #shown: Observable<Value>;
  readonly get: () => Value;
  readonly subscribe: (listener: () => void) => () => void;

  constructor(key: string, initial: Value) {
    this.#key = key;
    this.#initial = initial;
    this.#shown = new Observable(this.#stored());
    this.get = this.#shown.get;
    this.subscribe = this.#shown.subscribe;
  }

  readonly set = (value: Value): void => {
    try {
      if (value === this.#initial) localStorage.removeItem(this.#key);
      else localStorage.setItem(this.#key, JSON.stringify(value));
    } catch {
      // The storage is full. An older value must not come back in place of this one.
      localStorage.removeItem(this.#key);
    }
    this.#shown.set(value);
  };

  reload(): void {
    this.#shown.set(this.#stored());
  }

  #stored(): Value {
    return JSON.parse(localStorage.getItem(this.#key) ?? "null") ?? this.#initial;
  }
}

const known = new Map<string | null, Pick<Remembered<unknown>, "reload">>();
addEventListener("storage", ({ key }) => known.get(key)?.reload());

export function remembered<Value>(name: string, initial: Value): Remembered<Value> {
  const key = PREFIX + name;
  if (!known.has(key)) known.set(key, new Remembered(key, initial));
  return known.get(key) as Remembered<Value>;
}

/** Like `useState`, for what the user would not want to enter twice. */
export function useRemembered<Value>(name: string, initial: Value): [Value, (value: Value) => void] {
  const value = remembered(name, initial);
  return [useObservable(value), value.set];
}

/** Forgets every value whose name starts so. A name starts with the id of the session that it belongs to. */
export function forget(start: string): void {
  for (const key of new Set([...Object.keys(localStorage), ...known.keys()])) {
    if (!key?.startsWith(PREFIX + start)) continue;
    localStorage.removeItem(key);
    known.get(key)?.reload();
  }
}

/** What is stored under a name, for a reader that does not show it. */
export function recall<Value>(name: string): Value | undefined {
  return JSON.parse(localStorage.getItem(PREFIX + name) ?? "null") ?? undefined;
}
