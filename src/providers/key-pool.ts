import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { toErrorInfo } from "../contracts/errors.ts";
import { type Logger, silentLogger } from "../contracts/logger.ts";
import type { KeyHealth } from "../contracts/providers.ts";
import type { KeyState, KeyStateTable, Store } from "../store/store.ts";
import type { ProviderKey, ResolvedProvider } from "./resolved.ts";

export interface KeyPoolOptions {
  states: KeyStateTable;
  watch?: Store["watch"];
  now?: () => number;
  logger?: Logger;
}

export interface PickOptions {
  /** Requests with the same affinity stay on one key while it works, which keeps their prompt cache. */
  affinity?: string;
  /** Adds what is known of the keys on this model to what is known of them on all. */
  model?: string;
  /** Fingerprints that this request has already tried. */
  exclude: ReadonlySet<string>;
  /** Lets a rejected or spent key be tried early, if no other works. */
  retrySetAside: boolean;
}

export type KeyPick =
  | { key: ProviderKey }
  /** `notBefore` is the earliest time at which asking again, with nothing excluded, gives a key. */
  | { key: undefined; notBefore: number; reason: string; condition: KeyState["condition"] };

export interface KeyFailure {
  condition: KeyState["condition"];
  /** Stored and shown, so it must hold no secret. */
  reason: string;
  retryAfterMs?: number;
  /** The one model that it holds for. */
  model?: string;
  /** It holds for every model, unless the key has been working on another. */
  mayBeGeneral?: boolean;
}

type FailingKey = { key: ProviderKey; state: KeyState };
type PoolProvider = Pick<ResolvedProvider, "id" | "keys">;

const FIRST_COOLDOWN_MS = 60_000;
const LONGEST_COOLDOWN_MS = 15 * 60_000;
const MAX_AFFINITIES = 10_000;

/** Chooses among a provider's keys. It answers from memory; the store is read at first and when another process writes. */
export class KeyPool {
  readonly #table: KeyStateTable;
  readonly #now: () => number;
  readonly #logger: Logger;
  readonly #unwatch: (() => void) | undefined;
  #states = new Map<string, KeyState>();
  /** Changes that the store does not have yet. Null clears. */
  readonly #unsaved = new Map<string, { state: KeyState | null }>();
  /** The running totals of smooth weighted round-robin, by fingerprint. */
  readonly #credit = new Map<string, number>();
  /** When each key last worked, by fingerprint and then by model. A failure on that model removes it. */
  readonly #workedAt = new Map<string, Map<string | undefined, number>>();
  /** Affinity, then provider id with or without a model, to fingerprint. Bounded, since not every client says that its session is over. */
  readonly #bindings = new LRUCache<string, Map<string, string>>({ max: MAX_AFFINITIES });
  #loaded: Promise<void> | undefined;
  readonly #storeQueue = pLimit(1);

  constructor({ states, watch, now = Date.now, logger = silentLogger }: KeyPoolOptions) {
    this.#table = states;
    this.#now = now;
    this.#logger = logger;
    this.#unwatch = watch?.(({ kind }) => {
      if (kind === "keys") void this.#load();
    });
  }

  async pick(provider: PoolProvider, { affinity, model, exclude, retrySetAside }: PickOptions): Promise<KeyPick> {
    this.#loaded ??= this.#load();
    await this.#loaded;
    const now = this.#now();
    const untried = provider.keys.filter((key) => !exclude.has(key.fingerprint));
    const healthy = untried.filter((key) => (this.#stateOf(key, model)?.until ?? 0) <= now);
    const bindings = affinity === undefined ? undefined : this.#bindings.get(affinity);
    const bound = bindings?.get(`${provider.id}/${model}`) ?? bindings?.get(provider.id);
    const key =
      healthy.find(({ fingerprint }) => fingerprint === bound) ??
      this.#nextInTurn(healthy) ??
      this.#lastResort(this.#failing(untried, model), now, retrySetAside);
    if (!key) return this.#refusal(provider, model, now);
    if (affinity !== undefined) this.bind(affinity, provider.id, model, key);
    return { key };
  }

  /** Reports take effect at once. Their promises tell when the store has them, and never reject. */
  async reportSuccess(key: ProviderKey, model?: string): Promise<void> {
    const failing = [...new Set([key.fingerprint, stateName(key, model)])].filter((name) => this.#state(name));
    this.#workedAt.set(key.fingerprint, (this.#workedAt.get(key.fingerprint) ?? new Map()).set(model, this.#now()));
    const cleared = failing.map((name) => this.#save(name, null));
    const narrowed = this.#onModels(key)
      .filter(({ condition, servesOthers }) => condition === "spent" && !servesOthers)
      .map((state) => this.#save(state.fingerprint, { ...state, servesOthers: true }));
    await Promise.all([...cleared, ...narrowed]);
  }

  reportFailure(key: ProviderKey, { condition, reason, retryAfterMs, model, mayBeGeneral }: KeyFailure): Promise<void> {
    const now = this.#now();
    const worked = this.#workedAt.get(key.fingerprint);
    worked?.delete(model);
    const servesOthers = [...(worked?.values() ?? [])].some((at) => now - at < LONGEST_COOLDOWN_MS) || undefined;
    const fingerprint = stateName(key, mayBeGeneral && !servesOthers ? undefined : model);
    const previous = this.#state(fingerprint);
    const running = previous?.condition === condition && previous.until > now ? previous : undefined;
    // Requests in flight meet one limit together, so the cooldown grows only after it has been sat out.
    const failures = running?.failures ?? (previous?.failures ?? 0) + 1;
    const asked = retryAfterMs === undefined ? null : now + Math.ceil(retryAfterMs);
    const notBefore = running?.notBefore ? Math.max(running.notBefore, asked ?? 0) : asked;
    const doubled = Math.min(FIRST_COOLDOWN_MS * 2 ** (failures - 1), LONGEST_COOLDOWN_MS);
    const pause = condition === "cooling" ? (retryAfterMs ?? doubled) : LONGEST_COOLDOWN_MS;
    const until = Math.max(now + Math.ceil(pause), notBefore ?? 0);
    return this.#save(fingerprint, { fingerprint, condition, reason, until, notBefore, failures, servesOthers });
  }

  isBound(affinity: string, providerId: string): boolean {
    return this.#bindings.get(affinity)?.has(providerId) ?? false;
  }

  /** Each model has a cache of its own, so one that must change key takes no other with it. */
  bind(affinity: string, providerId: string, model: string | undefined, { fingerprint }: ProviderKey): void {
    const bindings = this.#bindings.get(affinity) ?? new Map<string, string>();
    if (!bindings.has(providerId)) bindings.set(providerId, fingerprint);
    this.#bindings.set(affinity, bindings.set(`${providerId}/${model}`, fingerprint));
  }

  release(affinity: string): void {
    this.#bindings.delete(affinity);
  }

  async health(provider: PoolProvider): Promise<KeyHealth[]> {
    await this.#load();
    return provider.keys.map((key) => {
      const { label, fingerprint, weight } = key;
      const general = this.#state(fingerprint);
      // A key that was set aside is not known to work until it has.
      const isOver = general?.condition === "cooling" && general.until <= this.#now();
      const states = [...(general && !isOver ? [general] : []), ...this.#onModels(key)];
      const faults = states.filter((state) => state === general || state.condition !== "spent" || !state.servesOthers);
      const state = (faults.length > 0 ? faults : states).reduce(longer, undefined);
      if (!state) return { label, fingerprint, weight, condition: "healthy" };
      const { reason, until } = state;
      const model = state === general ? undefined : state.fingerprint.slice(stateName(key, "").length);
      const condition = faults.length > 0 ? state.condition : "healthy";
      return { label, fingerprint, weight, condition, reason, until, model };
    });
  }

  /** Stops watching, and waits until the store has every report. */
  close(): Promise<void> {
    this.#unwatch?.();
    return this.#storeQueue(() => {});
  }

  /** The states that hold now for single models. */
  #onModels(key: ProviderKey): KeyState[] {
    return [...new Set([...this.#states.keys(), ...this.#unsaved.keys()])]
      .flatMap((name) => (name.startsWith(stateName(key, "")) && this.#state(name)) || [])
      .filter(({ until }) => until > this.#now());
  }

  #stateOf(key: ProviderKey, model: string | undefined): KeyState | undefined {
    return longer(this.#state(key.fingerprint), this.#state(stateName(key, model)));
  }

  #state(fingerprint: string): KeyState | undefined {
    const unsaved = this.#unsaved.get(fingerprint);
    return unsaved ? (unsaved.state ?? undefined) : this.#states.get(fingerprint);
  }

  #nextInTurn(keys: ProviderKey[]): ProviderKey | undefined {
    const creditOf = (key: ProviderKey): number => this.#credit.get(key.fingerprint) ?? 0;
    for (const key of keys) this.#credit.set(key.fingerprint, creditOf(key) + key.weight);
    const [next] = keys.toSorted((a, b) => creditOf(b) - creditOf(a));
    if (next) this.#credit.set(next.fingerprint, creditOf(next) - keys.reduce((sum, { weight }) => sum + weight, 0));
    return next;
  }

  /** With no healthy key, the caller's backoff sets the pace and only a `Retry-After` holds a cooling key back. */
  #lastResort(keys: FailingKey[], now: number, retrySetAside: boolean): ProviderKey | undefined {
    const allowed = keys.filter(({ state }) => (state.notBefore ?? 0) <= now);
    const cooling = allowed.find(({ state }) => state.condition === "cooling");
    return (cooling ?? (retrySetAside ? allowed[0] : undefined))?.key;
  }

  /** The one that recovers first comes first. */
  #failing(keys: readonly ProviderKey[], model: string | undefined): FailingKey[] {
    return keys
      .flatMap((key) => {
        const state = this.#stateOf(key, model);
        return state ? [{ key, state }] : [];
      })
      .sort((a, b) => a.state.until - b.state.until);
  }

  #refusal({ keys }: PoolProvider, model: string | undefined, now: number): KeyPick {
    const readyAt = (state: KeyState): number => (state.condition === "cooling" ? (state.notBefore ?? 0) : state.until);
    const states = this.#failing(keys, model).map(({ state }) => state);
    const [soonest] = states.sort((a, b) => readyAt(a) - readyAt(b));
    if (!soonest || states.length < keys.length) {
      return { key: undefined, notBefore: now, reason: "Every key has been tried", condition: "cooling" };
    }
    const { reason, condition } = soonest;
    return { key: undefined, notBefore: Math.max(readyAt(soonest), now), reason, condition };
  }

  #load(): Promise<void> {
    return this.#inOrder(async () => {
      this.#states = new Map((await this.#table.list()).map((state) => [state.fingerprint, state]));
    });
  }

  #save(fingerprint: string, state: KeyState | null): Promise<void> {
    const change = { state };
    this.#unsaved.set(fingerprint, change);
    return this.#inOrder(async () => {
      await (state ? this.#table.put(state) : this.#table.clear(fingerprint));
      if (state) this.#states.set(fingerprint, state);
      else this.#states.delete(fingerprint);
      if (this.#unsaved.get(fingerprint) === change) this.#unsaved.delete(fingerprint);
    });
  }

  /** A failing store costs only the sharing: requests go on with what this process knows. */
  #inOrder(work: () => Promise<void>): Promise<void> {
    return this.#storeQueue(work).catch((error: unknown) => {
      this.#logger.warn({ error: toErrorInfo(error) }, "The state of the keys could not be shared");
    });
  }
}

function stateName({ fingerprint }: ProviderKey, model: string | undefined): string {
  return model === undefined ? fingerprint : `${fingerprint}/${model}`;
}

function longer(a: KeyState | undefined, b: KeyState | undefined): KeyState | undefined {
  return a && b && b.until > a.until ? b : (a ?? b);
}
