import { z } from "zod";
import type { Price, Rates } from "../../contracts/config.ts";
import { type Effort, effortSchema } from "../../contracts/models.ts";
import { lenient } from "../discovery/listing.ts";
import type { Row } from "./table.ts";

const usd = z.number().nonnegative();
const ratesSchema = z.object({ input: usd, output: usd, cacheRead: usd.optional(), cacheWrite: usd.optional() });
const modelSchema = z.object({
  id: z.string().regex(/^[!-~]{1,200}$/),
  type: z.literal("chat"),
  contextWindow: z.int().positive(),
  maxTokens: z.int().positive(),
  input: z.array(z.string()),
  reasoning: z.boolean(),
  thinkingLevelMap: z.record(z.string(), z.string().nullable()).optional(),
  compat: lenient(z.object({ supportsReasoningEffort: z.boolean() })),
  /** A router whose price varies gives a negative one. */
  cost: lenient(
    ratesSchema.extend({ tiers: z.array(ratesSchema.extend({ inputTokensAbove: z.int().positive() })).optional() }),
  ),
});
type Model = z.infer<typeof modelSchema>;

/** Models by their API, then by a key. */
const fileSchema = z.record(z.string(), z.record(z.string(), lenient(modelSchema))).catch({});

/** The chat models in one of pi-ai's data files. */
export function readSourceFile(file: unknown): Map<string, Row> {
  return new Map(
    Object.entries(fileSchema.parse(file)).flatMap(([api, models]) =>
      Object.values(models).flatMap((model) => (model ? [[model.id, rowOf(model, api)] as const] : [])),
    ),
  );
}

function rowOf(model: Model, api: string): Row {
  return {
    window: model.contextWindow,
    output: model.maxTokens,
    vision: model.input.includes("image"),
    reasoning: model.reasoning,
    efforts: effortsOf(model, api),
    price: model.cost && priceOf(model.cost),
  };
}

/** In the map, null marks a level that is refused, and the two highest are taken only where they are named. */
function effortsOf({ reasoning, thinkingLevelMap: map, compat }: Model, api: string): Effort[] | undefined {
  if (!reasoning || !map || compat?.supportsReasoningEffort === false) return undefined;
  // Gemini never stops thinking: `none` is sent as its minimal level.
  const none = api.startsWith("google") ? map.minimal : map.off;
  return effortSchema.options.filter((level) => {
    if (level === "none") return none !== null;
    return level === "xhigh" || level === "max" ? Boolean(map[level]) : map[level] !== null;
  });
}

function priceOf({ tiers, ...rates }: NonNullable<Model["cost"]>): Price {
  return { ...ratesOf(rates), tiers: tiers?.map((tier) => ({ above: tier.inputTokensAbove, ...ratesOf(tier) })) };
}

/** A cache rate of zero stands for none of its own. */
function ratesOf({ input, output, cacheRead, cacheWrite }: Rates): Rates {
  return { input, output, cacheRead: cacheRead || undefined, cacheWrite: cacheWrite || undefined };
}
