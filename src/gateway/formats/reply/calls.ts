import { isJsonObject, type JsonObject } from "../../../contracts/json.ts";
import { checkNesting } from "../json-depth.ts";

const MAX_ARGUMENT_CHARS = 16 * 2 ** 20;
const MAX_CALLS = 1024;
/** Well below a request's limit, since the call comes back inside the next request. */
const MAX_ARGUMENT_DEPTH = 128;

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
  released: boolean;
}

/**
 * Holds each call until its arguments are whole. A block cannot be taken back once it has started, and clients
 * complete cut JSON into a call that they then run.
 */
export class CallQueue {
  readonly #release: (call: PendingCall, json: string) => void;
  readonly #held: HeldCall[] = [];
  #started = 0;
  #heldChars = 0;

  constructor(release: (call: PendingCall, json: string) => void) {
    this.#release = release;
  }

  start(id: string | undefined, name: string): PendingCall {
    if (++this.#started > MAX_CALLS) throw new Error(`it makes more than ${MAX_CALLS} tool calls`);
    this.releaseWhole();
    const call = { id, name, arguments: "", released: false };
    this.#held.push(call);
    return call;
  }

  append(pending: PendingCall, text: string): void {
    const call = pending as HeldCall;
    if (call.released) {
      if (text.trim() !== "") throw new Error(`the arguments of ${call.name} go on after their end`);
      return;
    }
    this.#heldChars += text.length;
    if (this.#heldChars > MAX_ARGUMENT_CHARS) throw new Error("its tool arguments are longer than 16 MB");
    call.arguments += text;
  }

  /** Lets out the calls at the front whose arguments are complete. */
  releaseWhole(): void {
    for (let call = this.#held[0]; call?.name && isWholeObject(call.arguments); call = this.#held[0]) {
      this.#held.shift();
      this.#let(call, call.arguments);
    }
  }

  /** Ends the reply. Returns whether a call was cut, and so left out. Throws for one that is malformed. */
  settle(stoppedShort: boolean): boolean {
    let cut = false;
    for (const call of this.#held.splice(0)) {
      const json = call.arguments.trim();
      const none = json === "" || json === "null";
      if (call.name && isWholeObject(json)) this.#let(call, json);
      else if (stoppedShort || (json.startsWith("{") && checkNesting(json, MAX_ARGUMENT_DEPTH) === "unclosed"))
        cut = true;
      else if (call.name && none) this.#let(call, "{}");
      else throw new Error(call.name ? `the arguments of ${call.name} are not a JSON object` : "a call has no name");
    }
    return cut;
  }

  #let(call: HeldCall, json: string): void {
    call.released = true;
    this.#heldChars -= call.arguments.length;
    this.#release(call, json);
  }
}

export function isWholeObject(json: string): boolean {
  if (!json.trimEnd().endsWith("}") || checkNesting(json, MAX_ARGUMENT_DEPTH) !== "closed") return false;
  try {
    return isJsonObject(JSON.parse(json));
  } catch {
    return false;
  }
}
