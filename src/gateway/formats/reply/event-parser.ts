import type { JsonObject } from "../../../contracts/json.ts";

type Path = (string | number)[];

/** An event, and its text on both sides of the one string that changes. */
interface Frame {
  payload: unknown;
  path: Path;
  before: string;
  after: string;
}

const MAX_FRAME_CHARS = 2048;
const MISSES_BEFORE_LEARNING = 4;
const MARK = "\0";
/** Its own value, and so short that V8 copies it. A longer slice would keep the whole read alive. */
const PLAIN_WORD = /^"[ !#-[\]-\uffff]{0,12}"$/;
const STRING = /^"(?:[^"\\]|\\.)*"$/;

/**
 * Gives the same values as `JSON.parse` for the events of one reply. With most providers nearly every event repeats
 * the one before but for a word, so it learns that frame and then reads only the word. The values share what does not
 * change, and must be left as they are.
 */
export class EventParser {
  #frame: Frame | undefined;
  #previous: unknown;
  #misses = 0;
  #learnAt = MISSES_BEFORE_LEARNING;

  parse(text: string): unknown {
    if (text.length > MAX_FRAME_CHARS) return JSON.parse(text);
    const framed = this.#frame && fill(this.#frame, text);
    if (framed !== undefined) {
      this.#misses = 0;
      this.#learnAt = MISSES_BEFORE_LEARNING;
      return framed;
    }
    const payload: unknown = JSON.parse(text);
    if (++this.#misses === this.#learnAt) {
      // Ever more seldom, since some providers also number their events.
      this.#learnAt *= 2;
      this.#frame = learn(payload, this.#previous);
    }
    this.#previous = payload;
    return payload;
  }
}

/** The frame's text is written from its value, so whatever fits it means that value with another string. */
function learn(payload: unknown, previous: unknown): Frame | undefined {
  const [path, another] = changes(payload, previous, []);
  if (!path || another || path.includes("__proto__")) return undefined;
  const text = JSON.stringify(withValue(payload, path, 0, MARK));
  const [before = "", after, ambiguous] = text.split(JSON.stringify(MARK));
  // Read back, since JSON does not write -0 or 1e999 as it reads them.
  return after === undefined || ambiguous !== undefined
    ? undefined
    : { payload: JSON.parse(text), path, before, after };
}

function changes(value: unknown, previous: unknown, path: Path): Path[] {
  if (typeof value !== "object" || value === null) return value === previous ? [] : [path];
  const entries: [Path[number], unknown][] = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return entries.flatMap(([name, inner]) => changes(inner, (previous as JsonObject | null)?.[name], [...path, name]));
}

function fill({ payload, path, before, after }: Frame, text: string): unknown {
  const end = text.length - after.length;
  // Comparing slices is several times quicker than `startsWith`.
  if (end < before.length || text.slice(0, before.length) !== before || text.slice(end) !== after) return undefined;
  const token = text.slice(before.length, end);
  if (PLAIN_WORD.test(token)) return withValue(payload, path, 0, token.slice(1, -1));
  return STRING.test(token) ? withValue(payload, path, 0, JSON.parse(token)) : undefined;
}

/** Copies only the containers on the path. */
function withValue(container: unknown, path: Path, depth: number, value: string): unknown {
  const name = path[depth];
  if (name === undefined) return value;
  const copy = (Array.isArray(container) ? container.slice() : { ...(container as JsonObject) }) as JsonObject;
  copy[name] = withValue(copy[name], path, depth + 1, value);
  return copy;
}
