import type { PriceTier, Rates } from "../contracts/config.ts";
import type { BodyOf } from "../contracts/events.ts";
import { notice } from "../contracts/notices.ts";

/** Says that a model's requests have begun to cost more. Undefined for a tier that is no dearer. */
export function priceTierNotice(model: string, base: Rates, tier: PriceTier): BodyOf<"notice"> | undefined {
  const { above, input, output } = tier;
  if (input <= base.input && output <= base.output) return undefined;
  const message =
    `The prompt has passed ${above.toLocaleString("en-US")} tokens, so ${model} now costs $${input} in and ` +
    `$${output} out per million tokens, up from $${base.input} and $${base.output}.`;
  const remedy = `Send /compact to go back, or set its "contextWindow" to ${above} to stay below that.`;
  return notice("price_tier", message, { remedy, params: { model, above, input, output } });
}
