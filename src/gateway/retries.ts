import { setTimeout as sleep } from "node:timers/promises";
import type { ProviderKey, ResolvedModel } from "../providers/resolved.ts";
import { attempt, type Delivery } from "./attempt.ts";
import { conversationKeyOf } from "./call.ts";
import { protocolHeaders } from "./credentials.ts";
import { describeFailure, type Failure } from "./failure.ts";
import type { Exchange, FailureKind } from "./formats/exchange.ts";
import { createExchange } from "./formats/index.ts";
import { KeyRotation, keyConditionAfter } from "./key-rotation.ts";

const TRANSIENT: ReadonlySet<FailureKind> = new Set(["rate_limit", "overloaded", "server", "network"]);
/** With less room than this for the reply, compaction serves the user better than a lower cap. */
const MIN_OUTPUT_TOKENS = 1024;
const MAX_SHRINKS = 3;

/** All the attempts of one request on one model: other keys at once, then waits. */
export class ModelAttempts {
  readonly #delivery: Delivery;
  readonly #model: ResolvedModel;
  readonly #keys: KeyRotation;
  #maxTokens: number;
  #exchange: Exchange;
  #shrinks = 0;
  #sendsImages: boolean;

  /** Throws if the model cannot serve the request. */
  constructor(delivery: Delivery, model: ResolvedModel) {
    this.#delivery = delivery;
    this.#model = model;
    this.#keys = new KeyRotation(delivery, model);
    this.#maxTokens = Math.min(delivery.request.max_tokens ?? Infinity, this.#corrected.maxOutput);
    this.#sendsImages = this.#corrected.vision;
    this.#exchange = this.#translate();
  }

  /** Returns the failure that it gave up on, if any. Unless `patient`, it tries each key once and never waits. */
  async run(patient: boolean): Promise<Failure | undefined> {
    const { services, route, reply, meter, signal } = this.#delivery;
    const { policy } = services;
    const spareKeys = Math.max(this.#model.provider.keys.length - 1, 0);
    let next = await this.#keys.pick();
    for (let attempts = 1, waits = 0; ; attempts++) {
      const failure = next.refusal ?? (await this.#send(next.key));
      if (!failure) return undefined;
      if (reply.committed) return failure;

      const limit = Math.min(policy.maxAttempts, failure.down ? policy.maxAttemptsWhenDown : Infinity);
      // A change of key uses up none of the waits.
      const maxAttempts = limit + (keyConditionAfter(failure) ? spareKeys : attempts - 1 - waits);
      const announce = (delayMs: number): void => {
        const error = describeFailure(failure);
        meter.noteRetry(error, delayMs);
        route.emit({ type: "retry", attempt: attempts, maxAttempts, error, delayMs });
      };
      const other = next.key && keyConditionAfter(failure) ? await this.#keys.pickUntried() : undefined;
      if (other?.key) {
        announce(0);
        next = other;
        continue;
      }

      // With several keys, what matters now is the one that recovers first.
      const { kind, retryAfterMs = 0 } = other?.refusal ?? failure;
      if (!patient || !TRANSIENT.has(kind) || waits + 1 >= limit || retryAfterMs > policy.maxRetryAfterMs) {
        return { ...failure, attempts };
      }
      const delayMs = Math.max(policy.backoffMs(++waits), retryAfterMs);
      announce(delayMs);
      await waitFor(delayMs, signal);
      next = await this.#keys.pick();
    }
  }

  async #send(key: ProviderKey | undefined): Promise<Failure | undefined> {
    let failure = await attempt(this.#delivery, this.#model, this.#exchange, key);
    while (failure && !this.#delivery.reply.committed && (this.#correctModel(failure) || this.#shrinkReply(failure))) {
      this.#delivery.meter.noteRetry(describeFailure(failure), 0);
      failure = await attempt(this.#delivery, this.#model, this.#exchange, key);
    }
    if (key) this.#keys.report(key, failure);
    return failure;
  }

  get #corrected(): ResolvedModel {
    return this.#delivery.route.correctedModels.get(this.#model) ?? this.#model;
  }

  /** Otherwise one image in the history, or a cap that is too high, would fail every request from then on. */
  #correctModel({ modelLimit: limit }: Failure): boolean {
    if (!limit) return false;
    const { route } = this.#delivery;
    const { reference } = this.#model;
    const isCap = "maxOutput" in limit;
    if (isCap ? limit.maxOutput >= this.#maxTokens : !this.#sendsImages) return false;
    route.correctedModels.set(this.#model, { ...this.#corrected, ...limit });
    this.#maxTokens = Math.min(this.#maxTokens, this.#corrected.maxOutput);
    this.#sendsImages = this.#corrected.vision;
    this.#exchange = this.#translate(this.#maxTokens);
    const text = isCap
      ? `${reference} writes at most ${limit.maxOutput} tokens in a reply. Set that as its "maxOutput" in the config.`
      : `${reference} takes no images, so it gets a note in their place. Set its "vision" to false in the config.`;
    route.emitIfChanged(`${reference} ${isCap}`, { type: "notice", level: "warning", code: "model_limit", text });
    return true;
  }

  #shrinkReply({ kind, inputTokens, limitTokens }: Failure): boolean {
    if (kind !== "output_overflow") return false;
    const room = (limitTokens ?? this.#model.contextWindow) - (inputTokens ?? this.#delivery.estimatedInputTokens);
    this.#maxTokens = room < this.#maxTokens && inputTokens ? room : Math.min(room, Math.floor(this.#maxTokens / 2));
    if (this.#maxTokens < MIN_OUTPUT_TOKENS || ++this.#shrinks > MAX_SHRINKS) return false;
    this.#exchange = this.#translate(this.#maxTokens);
    return true;
  }

  #translate(maxTokens?: number): Exchange {
    const { services, request, route, estimatedInputTokens, serialize } = this.#delivery;
    const options = {
      conversationKey: conversationKeyOf(this.#delivery),
      clientHeaders: protocolHeaders(this.#delivery, this.#model.provider),
      effort: route.effort,
      maxTokens,
      estimatedInputTokens,
      serialize,
    };
    return createExchange(request, this.#corrected, options, services.formats);
  }
}

/** A timer can fire a millisecond early by the clock that `Retry-After` is kept in. */
async function waitFor(delayMs: number, signal: AbortSignal): Promise<void> {
  const until = Date.now() + delayMs;
  await sleep(delayMs, undefined, { signal });
  if (Date.now() < until) await sleep(2, undefined, { signal });
}
