import { setImmediate as nextTurn } from "node:timers/promises";
import { type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import { sizeOf } from "../../contracts/size.ts";
import { PLAIN_SLICE, slices } from "../../store/slices.ts";

type Path = (string | number)[];
/** Either the value at a path, or more items for the list there. */
type Part = { path: Path; value: unknown } | { path: Path; items: unknown[] };

/** Down to a turn's events and a thread's entries. */
const DEEPEST_SPLIT = 5;
const MOST_FIELDS = 50;

const isLarge = (value: unknown): boolean => sizeOf(value, PLAIN_SLICE.size) > PLAIN_SLICE.size;

/** Copying a value to or from a thread holds the event loop, so a large one goes in parts, one in each of its turns. */
export async function sendInParts(port: MessagePort, value: unknown): Promise<void> {
  for (const part of partsOf(value, ["whole"])) {
    port.postMessage(part);
    await nextTurn();
  }
}

/** Call it once all parts have been sent. */
export async function receiveParts(port: MessagePort): Promise<unknown> {
  const root: { whole?: unknown } = {};
  for (let received = receiveMessageOnPort(port); received; received = receiveMessageOnPort(port)) {
    const part: Part = received.message;
    const holder = part.path.slice(0, -1).reduce<object>((outer, key) => Reflect.get(outer, key), root);
    const key = part.path.at(-1) ?? "";
    if ("items" in part) Reflect.get(holder, key).push(...part.items);
    // Not by assignment: a file can name a field `__proto__`.
    else
      Object.defineProperty(holder, key, { value: part.value, enumerable: true, writable: true, configurable: true });
    await nextTurn();
  }
  return root.whole;
}

function* partsOf(value: unknown, path: Path): Generator<Part> {
  const isSplit = typeof value === "object" && value !== null && path.length <= DEEPEST_SPLIT && isLarge(value);
  if (isSplit && Array.isArray(value)) {
    yield { path, value: [] };
    let index = 0;
    for (const items of slices(value, PLAIN_SLICE)) {
      if (items.length === 1) yield* partsOf(items[0], [...path, index]);
      else yield { path, items };
      index += items.length;
    }
  } else if (isSplit && Object.keys(value).length <= MOST_FIELDS) {
    yield { path, value: {} };
    for (const [key, field] of Object.entries(value)) yield* partsOf(field, [...path, key]);
  } else yield { path, value };
}
