import { findProvider, type MatchLogic, type ModelInfo, type ModelPrice } from "@pydantic/genai-prices";
import type { Price, Rates } from "../../contracts/config.ts";
import { isForChat } from "./names.ts";
import type { Row } from "./table.ts";

/** One model in genai-prices, under all its names. */
export interface PricedModel {
  names: string[];
  row: Row;
}

const RATES = ["input", "output", "cache_read", "cache_write"].map((kind) => `${kind}_mtok`);

/** What genai-prices adds to the source: earlier models, other names, and prices by the time of day. */
export function readPrices(providerId: string, date: string): PricedModel[] {
  const provider = findProvider({ providerId });
  return (provider?.id === providerId ? provider.models : [])
    .filter(({ id }) => isForChat(id))
    .map((model) => ({
      names: [...new Set([model.id, ...namesIn(model.match)].map((name) => name.toLowerCase()))],
      row: { window: model.context_window, ...pricesOf(model, date) },
    }));
}

function namesIn(match: MatchLogic): string[] {
  if ("or" in match) return match.or.flatMap(namesIn);
  if ("equals" in match) return [match.equals];
  return "starts_with" in match && /[a-z\d]$/i.test(match.starts_with) ? [match.starts_with] : [];
}

function pricesOf({ prices }: ModelInfo, date: string): Pick<Row, "price" | "offPeak"> {
  if (!Array.isArray(prices)) return { price: priceOf(prices) };
  const usual = prices.findLast(
    ({ constraint }) => !constraint || (constraint.type === "start_date" && constraint.start_date <= date),
  );
  const peaks = prices.flatMap(({ constraint, prices }) =>
    constraint?.type === "time_of_date" ? { ...constraint, prices } : [],
  );
  const [price, peak] = [usual, peaks[0]].map((each) => each && priceOf(each.prices));
  if (!price || !peak) return { price };
  const minutes = (time: string): number => Date.parse(`1970-01-01T${time}`) / 60_000;
  const except = peaks.map(({ start_time, end_time }): [number, number] => [minutes(start_time), minutes(end_time)]);
  return { price: peak, offPeak: { factor: Number((price.input / peak.input).toFixed(3)), except } };
}

function priceOf(price: ModelPrice): Price | undefined {
  const ratesAt = (tokens: number): Rates | undefined => {
    const [input, output, cacheRead, cacheWrite] = RATES.map((name) => {
      const rate = price[name];
      return typeof rate === "object"
        ? (rate.tiers.findLast(({ start }) => start <= tokens)?.price ?? rate.base)
        : rate;
    });
    return input === undefined || output === undefined ? undefined : { input, output, cacheRead, cacheWrite };
  };
  const base = ratesAt(0);
  const steps = typeof price.input_mtok === "object" ? price.input_mtok.tiers : undefined;
  return base && { ...base, tiers: steps?.map(({ start }) => ({ above: start, ...(ratesAt(start) ?? base) })) };
}
