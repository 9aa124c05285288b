import { useSyncExternalStore } from "react";

/** A value outside React that components can follow. */
export class Observable<Value> {
  private readonly listeners = new Set<() => void>();

  constructor(private value: Value) {}

  readonly get = (): Value => this.value;

  readonly set = (value: Value): void => {
    this.value = value;
    for (const listener of this.listeners) listener();
  };

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };
}

export function useObservable<Value>(observable: Observable<Value>): Value {
  return useSyncExternalStore(observable.subscribe, observable.get);
}

/** A choice that this browser remembers, alike in all its tabs. */
export function preference<Value extends string>(name: string, initial: Value): Observable<Value> {
  const key = `roundhouse.${name}`;
  const read = (): Value => (localStorage.getItem(key) as Value | null) ?? initial;
  const observable = new Observable(read());
  observable.subscribe(() => localStorage.setItem(key, observable.get()));
  addEventListener("storage", (event) => event.key === key && observable.set(read()));
  return observable;
}
