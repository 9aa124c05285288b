import { isDeepStrictEqual } from "node:util";
import type { JsonObject } from "../../../contracts/json.ts";
import type { FaultKind } from "../../../contracts/repairs.ts";
import { mayBeOneInput, splitObjects, wholeObject } from "./call-json.ts";

const MAX_ARGUMENT_CHARS = 16 * 2 ** 20;
/** In one reply. */
export const MAX_CALLS = 1024;
/** After so many pieces that each extend the last, only the last is kept, as together they grow with the square. */
const SURELY_CUMULATIVE = 8;

/** A tool call on its way in. A decoder may fill in a `name` or `id` that comes late. */
export interface PendingCall {
  id: string | undefined;
  name: string;
  /** Further fields of a relayed block. */
  fields?: JsonObject;
  readonly arguments: string;
}

interface HeldCall extends PendingCall {
  arguments: string;
  /** The last piece, and how many have come, for as long as each has extended the one before. */
  growing: { piece: string; count: number } | undefined;
  /** The input that it was let out with. More arguments may follow even so. */
  released?: JsonObject;
}

/** Where the queue's calls go. */
export interface CallSink {
  /** `json` is the input's text, where that was sound. */
  release(call: PendingCall, input: JsonObject, json?: string): void;
  needsArguments(name: string): boolean;
  repaired(kind: FaultKind, sent: string): void;
}

/**
 * Holds each call until its arguments are whole. A block cannot be taken back once it has started, and clients
 * complete cut JSON into a call that they then run.
 */
export class CallQueue {
  /** How many calls the reply has begun. */
  started = 0;
  readonly #sink: CallSink;
  readonly #held: HeldCall[] = [];
  #heldChars = 0;

  constructor(sink: CallSink) {
    this.#sink = sink;
  }

  start(id: string | undefined, name: string): PendingCall {
    this.#count(1);
    const call = { id, name, arguments: "", growing: { piece: "", count: 0 } };
    this.#held.push(call);
    return call;
  }

  /** Returns how much of the piece is new. */
  append(pending: PendingCall, piece: string): number {
    const call = pending as HeldCall;
    if (call.arguments === "" && piece.trim() === "") return 0;
    if (call.released && call.arguments === "") this.#held.push(call);
    if (piece === "") return 0;
    const { growing, arguments: before } = call;
    call.growing = growing && piece.startsWith(growing.piece) ? { piece, count: growing.count + 1 } : undefined;
    call.arguments = (call.growing?.count ?? 0) >= SURELY_CUMULATIVE ? piece : before + piece;
    this.#heldChars += call.arguments.length - before.length;
    if (this.#heldChars > MAX_ARGUMENT_CHARS) throw new Error("its tool arguments are longer than 16 MB");
    return piece.length - (call.growing && growing ? growing.piece.length : 0);
  }

  /** Lets out the calls at the front whose arguments are complete. */
  releaseWhole(): void {
    for (let call = this.#held[0]; call?.name; call = this.#held[0]) {
      const input = wholeObject(call.arguments);
      // A server may send an empty object ahead of the real arguments.
      if (!input || (Object.keys(input).length === 0 && this.#sink.needsArguments(call.name))) return;
      this.#held.shift();
      this.#release(call, [input], call.arguments);
    }
  }

  /** Ends the reply, and lets out what can be read. Returns the calls that cannot, with what is left of their arguments. */
  settle(stoppedShort: boolean): PendingCall[] {
    const unreadable: PendingCall[] = [];
    for (const call of this.#held.splice(0)) {
      const json = call.arguments.trim();
      const input = wholeObject(json);
      if (call.name === "" || (json === "" && stoppedShort)) unreadable.push(call);
      else if (input || json === "" || json === "null") this.#release(call, [input ?? {}], input && json);
      else unreadable.push(...this.#repair(call, json));
    }
    return unreadable;
  }

  #repair(call: HeldCall, json: string): PendingCall[] {
    const last = wholeObject(call.growing?.piece ?? "");
    const split = splitObjects(json);
    const isCumulative = last !== undefined && (split.objects.length === 0 || split.rest !== "");
    const { objects, rest } = isCumulative ? { objects: [last], rest: "" } : split;
    const filled = objects.filter((object) => Object.keys(object).length > 0);
    if (filled.slice(1).some((next, at) => mayBeOneInput(filled[at] as JsonObject, next))) return [call];
    const inputs = filled.length > 0 || rest !== "" ? filled : objects.slice(0, 1);
    if (inputs.length > 0) {
      const usual = objects.length > 1 ? "glued_arguments" : json.startsWith('"') ? "loose_arguments" : "broken_json";
      if (rest === "") this.#sink.repaired(isCumulative ? "cumulative_arguments" : usual, json);
      this.#count(inputs.length - 1);
      this.#release(call, inputs);
    }
    const isRead = rest === "" && (inputs.length > 0 || call.released);
    return isRead ? [] : [{ ...call, arguments: rest || json }];
  }

  #release(call: HeldCall, inputs: JsonObject[], json?: string): void {
    if ((call.growing?.count ?? 0) >= SURELY_CUMULATIVE) this.#sink.repaired("cumulative_arguments", call.arguments);
    if (call.released && json) this.#sink.repaired("glued_arguments", json);
    this.#heldChars -= call.arguments.length;
    call.arguments = "";
    call.growing = undefined;
    const sent = call.released ? [call.released] : [];
    for (const input of inputs) {
      if (sent.some((earlier) => isDeepStrictEqual(earlier, input))) continue;
      this.#sink.release(sent.push(input) > 1 ? { ...call, id: undefined } : call, input, json);
    }
    call.released = sent.at(-1);
  }

  #count(calls: number): void {
    this.started += calls;
    if (this.started > MAX_CALLS) throw new Error(`it makes more than ${MAX_CALLS} tool calls`);
  }
}
