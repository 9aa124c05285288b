import { RoundhouseError, toErrorInfo } from "../../../contracts/errors.ts";
import { NO_TOKENS } from "../../../contracts/models.ts";
import { checkSpending } from "../../../gateway/caps.ts";
import type { LedgerFilter } from "../../../store/store.ts";
import type { ToolkitSession } from "../toolkit.ts";
import type { MediaClient } from "./client.ts";
import type { MediaModel } from "./models.ts";
import type { MediaServices } from "./services.ts";
import type { Usage } from "./vendor.ts";

/** What a configured price is multiplied by. */
export interface Quantity {
  seconds?: number;
  text?: string;
  prompt?: string;
}

/** Null where the model has no configured price, or one by the second while the length is left to the provider. */
function configuredCost({ price }: MediaModel, { seconds, text, prompt }: Quantity): number | null {
  if (!price || (price.second !== undefined && seconds === undefined)) return null;
  const { request = 0, second = 0, thousandCharacters = 0 } = price;
  return request + second * (seconds ?? 0) + (thousandCharacters * [...(text ?? prompt ?? "")].length) / 1000;
}

async function catalogueCost({ catalogue, id, vendor }: MediaModel, usage: Usage): Promise<number | null> {
  if (catalogue === undefined) return null;
  const { calcPrice } = await import("@pydantic/genai-prices");
  const counts = Object.fromEntries(Object.entries(usage).filter(([, count]) => count));
  try {
    return calcPrice(counts, vendor.pricedAs?.[id] ?? id, { providerId: catalogue })?.total_price ?? null;
  } catch {
    // The provider's counts do not add up.
    return null;
  }
}

/** The cost of one paid request: whether the caps allow it, and its row in the ledger. */
export class Bill {
  readonly #services: MediaServices;
  readonly #session: ToolkitSession;
  readonly #model: MediaModel;
  readonly #agreed: number | null;

  constructor(services: MediaServices, session: ToolkitSession, model: MediaModel, quantity: Quantity) {
    this.#services = services;
    this.#session = session;
    this.#model = model;
    this.#agreed = configuredCost(model, quantity);
  }

  /** As in the gateway: under a cap, a remote request whose cost could not be counted is refused. */
  async checkCaps(metered: boolean): Promise<void> {
    const { config, store } = this.#services;
    const model = this.#model;
    if ((config.current.caps.sessionUsd ?? config.current.caps.dayUsd) === undefined) return;
    if (this.#agreed === null && !(metered && (await catalogueCost(model, {})) !== null)) {
      if (model.provider.local && !model.price) return;
      throw new RoundhouseError("spending_cap", `A spending cap is set, but ${model.reference} has no known price`, {
        remedy: model.price
          ? "Its price is by the second: give seconds."
          : `The user can give it a "price" under the provider's "mediaModels" in ${config.file ?? "the config"}.`,
      });
    }
    const spent = async (filter: LedgerFilter): Promise<number> => (await store.ledger.totals(filter)).costUsd ?? 0;
    await checkSpending(config, { spent }, this.#session.sessionId);
  }

  /** Gives the cost, or null if it is unknown. It never throws, so that a paid result is never lost to the ledger. */
  async enter(
    client: MediaClient,
    startedAt: number,
    outcome: { usage?: Usage; error?: string },
  ): Promise<number | null> {
    const { usage, error = null } = outcome;
    const session = this.#session;
    const model = this.#model;
    const reported = usage && Object.values(usage).some(Boolean) ? await catalogueCost(model, usage) : null;
    const costUsd = client.mayHaveRun ? ((error === null ? this.#agreed : null) ?? reported) : 0;
    const tokens = { ...NO_TOKENS, input: usage?.input_tokens ?? 0, output: usage?.output_tokens ?? 0 };
    const used = { requestClass: "media" as const, tokens, costUsd };
    if (client.mayHaveRun) session.emit({ type: "usage", ...used, model: model.reference, contextWindow: 0 });
    const at = Date.now();
    const entry = {
      ...used,
      at,
      sessionId: session.sessionId,
      providerId: model.provider.id,
      model: model.id,
      keyLabel: client.key?.label ?? null,
      latencyMs: at - startedAt,
      firstContentMs: null,
      attempts: client.attempts,
      error,
      dropped: [],
      repairs: [],
      retries: client.refusals.slice(0, client.attempts - 1).map((reason) => ({ reason, waitMs: 0 })),
      prefix: null,
      bodiesId: null,
    };
    await this.#services.store.ledger.add([entry]).catch((cause: unknown) => {
      this.#services.logger.error({ error: toErrorInfo(cause), entry }, "The ledger could not be written");
    });
    return costUsd;
  }
}
