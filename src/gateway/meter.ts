import type { LedgerEntry } from "../contracts/ledger.ts";
import { addTokens, type BilledUsage, NO_TOKENS, type TokenUsage } from "../contracts/models.ts";
import type { Repair } from "../contracts/repairs.ts";
import { tierOf } from "../providers/pricing.ts";
import type { ResolvedModel } from "../providers/resolved.ts";
import { BodyCapture } from "./body-capture.ts";
import { type Call, conversationKeyOf } from "./call.ts";
import { redact } from "./credentials.ts";
import type { Exchange } from "./formats/exchange.ts";
import { priceTierNotice } from "./price-notice.ts";

/**
 * Gathers one request's ledger row, which names the model that was asked last. A model that used tokens before the
 * request moved on gets a row of its own, since it has its own price.
 */
export class Meter {
  readonly #call: Call;
  readonly #startedAt = Date.now();
  #model: ResolvedModel | undefined;
  #row: Pick<LedgerEntry, "keyLabel" | "firstContentMs" | "attempts" | "dropped"> = {
    keyLabel: null,
    firstContentMs: null,
    attempts: 0,
    dropped: [],
  };
  #used: { tokens: BilledUsage; costUsd: number | undefined }[] = [];
  readonly #retries: LedgerEntry["retries"] = [];
  readonly #repairs: LedgerEntry["repairs"] = [];
  #capture: BodyCapture | undefined;

  constructor(call: Call) {
    this.#call = call;
  }

  /** `reason` is why the model before it was left. */
  moveTo(model: ResolvedModel, reason: string | undefined): void {
    if (this.#used.length > 0) this.record(reason ?? null);
    else if (reason) this.noteRetry(reason, 0);
    this.#model = model;
    this.#row.keyLabel = null;
  }

  noteRetry(reason: string, waitMs: number): void {
    this.#retries.push({ reason, waitMs });
  }

  noteRepair(repair: Repair): void {
    this.#repairs.push({ ...repair, sent: redact(this.#call, repair.sent, {}) });
  }

  noteAttempt(keyLabel: string | undefined, { dropped, body }: Exchange, headers: Record<string, string>): void {
    const { keepBodies } = this.#call.services.config.current.inspector;
    this.#capture = keepBodies ? new BodyCapture(body, (text) => redact(this.#call, text, headers)) : undefined;
    this.#row = { keyLabel: keyLabel ?? null, firstContentMs: null, attempts: this.#row.attempts + 1, dropped };
  }

  noteReply(bytes: Uint8Array | string): void {
    this.#capture?.addReply(typeof bytes === "string" ? Buffer.from(bytes) : bytes);
  }

  noteContent(): void {
    this.#row.firstContentMs = Date.now() - this.#startedAt;
  }

  noteUsage(tokens: BilledUsage, costUsd: number | undefined): void {
    this.#used.push({ tokens, costUsd });
    if (this.#model) this.#announceTier(this.#model, tokens);
  }

  /** The counts of the newest attempt that used any. */
  get lastTokens(): TokenUsage | undefined {
    return this.#used.at(-1)?.tokens;
  }

  /** Writes the row and sends the `usage` event. Does nothing if no model was asked since the last time. */
  record(error: string | null): void {
    const model = this.#model;
    if (!model) return;
    const { services, route, requestClass, sessionId = null } = this.#call;
    const at = Date.now();
    const used = this.#used.splice(0);
    let tokens: TokenUsage = NO_TOKENS;
    let costUsd = used.length > 0 || services.providers.hasPrice(model) ? 0 : null;
    for (const part of used) {
      const cost = part.costUsd ?? services.providers.costOf(model, part.tokens, at);
      tokens = addTokens(tokens, part.tokens);
      costUsd = cost === null || costUsd === null ? null : costUsd + cost;
    }
    const { provider, id, reference, contextWindow } = model;
    const row = { ...this.#row, at, sessionId, providerId: provider.id, model: id, requestClass, tokens, costUsd };
    services.ledger.add({
      ...row,
      latencyMs: at - this.#startedAt,
      error,
      retries: this.#retries.splice(0),
      repairs: [...route.agentRepairs.splice(0), ...this.#repairs.splice(0)],
      prefix: services.prefixes.compare(this.#call, conversationKeyOf(this.#call), reference, used.length > 0),
      bodiesId: this.#capture && sessionId ? services.ledger.addBodies(sessionId, this.#capture.read()) : null,
    });
    // Other processes enforce the caps from what is stored.
    const { sessionUsd, dayUsd } = services.config.current.caps;
    if ((sessionUsd ?? dayUsd) !== undefined) services.ledger.writeNow();
    if (used.length > 0) route.emit({ type: "usage", model: reference, requestClass, tokens, costUsd, contextWindow });
    this.#model = undefined;
    this.#capture = undefined;
    this.#row.attempts = 0;
  }

  /** Once on a route for each tier: short requests on the side come between the long ones. */
  #announceTier(model: ResolvedModel, tokens: BilledUsage): void {
    const { services, route } = this.#call;
    const price = services.providers.priceOf(model);
    const tier = price && tierOf(price, tokens);
    const event = tier && priceTierNotice(model.reference, price, tier);
    if (event) route.emitIfChanged(`price ${model.reference} ${tier.above}`, event);
  }
}
