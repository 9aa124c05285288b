// Sessions against the bare SDK, and the store against a smaller one. `host:turns` runs one part.
import { holdUps } from "./hold-ups.mjs";
import { memory } from "./memory.mjs";
import { store } from "./store.mjs";
import { turns } from "./turns.mjs";

const PARTS = { turns, memory, store, "hold-ups": holdUps };

export async function* run(part) {
  if (part !== undefined && !Object.hasOwn(PARTS, part)) {
    throw new Error(`There is no part "${part}". Choose from: ${Object.keys(PARTS).join(", ")}.`);
  }
  for (const name of part ? [part] : Object.keys(PARTS)) yield* PARTS[name]();
}
