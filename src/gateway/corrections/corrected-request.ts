import type { ResolvedModel } from "../../providers/resolved.ts";
import type { Delivery } from "../attempt.ts";
import { conversationKeyOf } from "../call.ts";
import { protocolHeaders } from "../credentials.ts";
import type { Failure } from "../failure.ts";
import type { Exchange } from "../formats/exchange.ts";
import { createExchange } from "../formats/index.ts";

/** With less room than this for the reply, compaction serves the user better than a lower cap. */
const MIN_OUTPUT_TOKENS = 1024;
const MAX_SHRINKS = 3;

/** One request for one model, translated anew whenever a refusal shows what the model does not take. */
export class CorrectedRequest {
  readonly #delivery: Delivery;
  readonly #model: ResolvedModel;
  #maxTokens: number;
  #exchange: Exchange;
  #shrinks = 0;
  #sendsImages: boolean;

  /** Throws if the model cannot serve the request. */
  constructor(delivery: Delivery, model: ResolvedModel) {
    this.#delivery = delivery;
    this.#model = model;
    this.#maxTokens = Math.min(delivery.request.max_tokens ?? Infinity, this.#corrected.maxOutput);
    this.#sendsImages = this.#corrected.vision;
    this.#exchange = this.#translate();
  }

  get exchange(): Exchange {
    return this.#exchange;
  }

  /** Whether the request has changed, so that it is worth sending again at once. */
  correct(failure: Failure): boolean {
    return this.#correctModel(failure) || this.#shrinkReply(failure);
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
