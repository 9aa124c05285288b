import { setImmediate as nextTurn } from "node:timers/promises";
import { sizeOf } from "../contracts/size.ts";

/** How much is handled at once, while all other work waits. */
export interface SliceLimit {
  rows: number;
  /** Bytes or characters. */
  size: number;
}

/** Rows that are only copied. */
export const PLAIN_SLICE: SliceLimit = { rows: 500, size: 1_000_000 };
/** Events, whose every word goes into the search index. */
export const INDEXED_SLICE: SliceLimit = { rows: 200, size: 100_000 };

/** The items in order, in runs within the limit. An item that is over it has a run of its own. */
export function* slices<Item>(
  items: readonly Item[],
  limit: SliceLimit,
  measure: (item: Item) => number = (item) => sizeOf(item, limit.size),
): Generator<Item[]> {
  let slice: Item[] = [];
  let size = 0;
  for (const item of items) {
    const added = measure(item);
    if (slice.length === limit.rows || (slice.length > 0 && size + added > limit.size)) {
      yield slice;
      [slice, size] = [[], 0];
    }
    slice.push(item);
    size += added;
  }
  if (slice.length > 0) yield slice;
}

/** Works through a long list in memory, and gives the event loop a turn between its slices. */
export async function flatMapSlices<Item, Result>(
  items: Item[],
  map: (slice: Item[]) => Result[] | Promise<Result[]>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const slice of slices(items, PLAIN_SLICE)) {
    results.push(...(await map(slice)));
    if (slice.length < items.length) await nextTurn();
  }
  return results;
}

/** Of rows that were selected with only their size, those to handle now. */
export function firstSlice<Row extends { size: number }>(rows: Row[], limit: SliceLimit): Row[] {
  const [first = []] = slices(rows, limit, ({ size }) => size);
  return first;
}
