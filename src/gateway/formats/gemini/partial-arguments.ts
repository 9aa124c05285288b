import type { JsonObject } from "../../../contracts/json.ts";

/** One step of a JSON Path: `.name`, `['name']`, `["name"]` or `[0]`. */
const STEP = /\.([^.[]+)|\['([^']*)'\]|\["([^"]*)"\]|\[(\d+)\]/gy;
const MAX_STEPS = 128;

type Container = Record<string | number, unknown>;

/** Builds the arguments of a call that Vertex AI streams as values at paths. */
export class PartialArguments {
  readonly value: Container = Object.create(null);
  /** The path of a string that has more to come. */
  #continued: unknown;

  add(piece: JsonObject): void {
    const steps = parsePath(String(piece.jsonPath));
    let parent = this.value;
    steps.forEach((step, index) => {
      // A gap would let a few bytes ask for a huge list.
      if (Array.isArray(parent) && !(typeof step === "number" && step <= parent.length)) throw badPath(piece.jsonPath);
      const following = steps[index + 1];
      if (following === undefined) {
        parent[step] = this.#read(piece, parent[step]);
        return;
      }
      parent[step] ??= typeof following === "number" ? [] : Object.create(null);
      if (typeof parent[step] !== "object") throw badPath(piece.jsonPath);
      parent = parent[step] as Container;
    });
    this.#continued = piece.willContinue ? piece.jsonPath : undefined;
  }

  #read({ jsonPath, stringValue, numberValue, boolValue }: JsonObject, before: unknown): unknown {
    if (jsonPath === this.#continued && typeof before === "string") return before + (stringValue ?? "");
    return stringValue ?? numberValue ?? boolValue ?? null;
  }
}

function parsePath(path: string): (string | number)[] {
  const matches = [...path.slice(1).matchAll(STEP)];
  const whole = `$${matches.map(([text]) => text).join("")}` === path;
  if (!whole || matches.length === 0 || matches.length > MAX_STEPS) throw badPath(path);
  return matches.map(([, name, single, double, index]) => name ?? single ?? double ?? Number(index));
}

function badPath(path: unknown): Error {
  return new Error(`it puts a tool argument at the unusable path ${String(path).slice(0, 100)}`);
}
