import type { ModelPrice } from "@pydantic/genai-prices";
import type { Price } from "../contracts/config.ts";
import type { TokenUsage } from "../contracts/models.ts";

export interface Pricing {
  /** The rates for a short request at the time of the look-up. */
  price: Price;
  /** Follows rates that change with the prompt's length or the time of day. */
  costOf(tokens: TokenUsage, at: number): number | undefined;
}

export interface CatalogueEntry {
  contextWindow: number | undefined;
  pricing: Pricing | undefined;
}

/** The catalogue also prices models that cannot hold a conversation. */
const NOT_FOR_CHAT =
  /embed|whisper|tts|transcribe|realtime|audio|image|moderation|guard|ocr|live|voice|voxtral|orpheus|search|^ft:|\.ft-/i;
/** Too small for an agent's prompt. */
const SMALLEST_LISTED_WINDOW = 64_000;

/** As far as its name shows. */
export function isForChat(id: string): boolean {
  return !NOT_FOR_CHAT.test(id);
}

export function flatPricing(price: Price): Pricing {
  const { input, output, cacheRead = input, cacheWrite = input } = price;
  return {
    price,
    costOf: (tokens) =>
      (tokens.input * input + tokens.output * output + tokens.cacheRead * cacheRead + tokens.cacheWrite * cacheWrite) /
      1e6,
  };
}

/** What the bundled catalogue says of a model on one provider. It never goes online. */
export async function lookUpModel(providerId: string, id: string): Promise<CatalogueEntry | undefined> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  const found = calcPrice({}, id, { providerId });
  if (!found) return undefined;
  const price = priceOf(found.model_price);
  // Spares each request the search through the provider's models.
  const provider = { ...found.provider, models: [found.model] };
  const costOf: Pricing["costOf"] = ({ input, output, cacheRead, cacheWrite }, at) => {
    const usage = {
      input_tokens: input + cacheRead + cacheWrite,
      cache_read_tokens: cacheRead,
      cache_write_tokens: cacheWrite,
      output_tokens: output,
    };
    return calcPrice(usage, id, { provider, timestamp: new Date(at) })?.total_price;
  };
  return { contextWindow: found.model.context_window, pricing: price && { price, costOf } };
}

/** The ids of a provider's current chat models. */
export async function catalogueModels(providerId: string): Promise<string[]> {
  const { findProvider } = await import("@pydantic/genai-prices");
  return (findProvider({ providerId })?.models ?? [])
    .filter(({ id, deprecated }) => !deprecated && isForChat(id))
    .filter(({ context_window = SMALLEST_LISTED_WINDOW }) => context_window >= SMALLEST_LISTED_WINDOW)
    .map(({ id }) => id);
}

function priceOf(rates: ModelPrice): Price | undefined {
  const [input, output, cacheRead, cacheWrite] = ["input", "output", "cache_read", "cache_write"].map((kind) => {
    const rate = rates[`${kind}_mtok`];
    return typeof rate === "object" ? rate.base : rate;
  });
  return input === undefined || output === undefined ? undefined : { input, output, cacheRead, cacheWrite };
}
