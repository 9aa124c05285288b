import type { Quirks } from "../../contracts/quirks.ts";
import { digest } from "./digest.ts";
import type { Origin } from "./origin.ts";

const PLAIN_ID = /^[\w-]{1,40}$/;
const FUNCTION_INDEXED_ID = /^functions\..+:\d+$/;

/** The call ids of one exchange, in both directions. An upstream id depends only on the calls before it. */
export class CallIds {
  readonly #origin: Origin;
  readonly #style: Quirks["callIds"];
  /** Each id that goes upstream, with the last turn that used it. */
  readonly #turnOf = new Map<string, number>();
  #count = 0;

  constructor(origin: Origin, style: Quirks["callIds"]) {
    this.#origin = origin;
    this.#style = style;
  }

  /** Call once for each call of the history, in order. */
  toUpstream(clientId: string, toolName: string, turn: number): string {
    let id = this.#origin.unwrapCallId(clientId) ?? this.#make(clientId, toolName, 0);
    for (let attempt = 1; this.#isTaken(id, turn); attempt++) id = this.#make(clientId, toolName, attempt);
    this.#turnOf.set(id, turn);
    this.#count++;
    return id;
  }

  /** `issued` holds the ids already given out in this reply. */
  toClient(providerId: string | undefined, issued: ReadonlySet<string>): string {
    const usable = this.#origin.native && providerId !== undefined && PLAIN_ID.test(providerId);
    if (usable && !this.#turnOf.has(providerId) && !issued.has(providerId)) return providerId;
    return this.#origin.wrapCallId(providerId);
  }

  /** Models that number their calls start again in each turn, and expect to see just that. */
  #isTaken(id: string, turn: number): boolean {
    const usedIn = this.#turnOf.get(id);
    return usedIn !== undefined && (usedIn === turn || !FUNCTION_INDEXED_ID.test(id));
  }

  #make(clientId: string, toolName: string, attempt: number): string {
    if (this.#style === "function-indexed") return `functions.${toolName}:${this.#count + attempt}`;
    if (this.#style === "plain" && attempt === 0 && PLAIN_ID.test(clientId)) return clientId;
    const seed = `${clientId} ${this.#count} ${attempt}`;
    return this.#style === "plain" ? `call_${digest(seed, 24)}` : digest(seed, 9);
  }
}
