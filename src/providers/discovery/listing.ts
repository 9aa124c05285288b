import { z } from "zod";
import type { Price } from "../../contracts/config.ts";
import { type Effort, effortSchema } from "../../contracts/models.ts";
import { DEFAULT_QUIRKS } from "../../contracts/quirks.ts";
import type { ServerModel } from "./probe.ts";

/** A field that is absent or of another type is unknown, and spoils nothing else. */
export function lenient<Schema extends z.ZodType>(schema: Schema): z.ZodCatch<z.ZodOptional<Schema>> {
  return schema.optional().catch(undefined);
}

export const tokenCount = lenient(z.int().positive());
const names = lenient(z.array(z.string()));
/** USD per token, as text. A router whose price varies says -1. */
const perToken = lenient(
  z
    .string()
    .regex(/^\d*\.?\d+(e-?\d+)?$/)
    .transform((text) => Number((Number(text) * 1e6).toPrecision(12))),
);

const entrySchema = z.object({
  id: z.string(),
  type: lenient(z.string()),
  context_length: tokenCount,
  context_window: tokenCount,
  max_context_length: tokenCount,
  max_model_len: tokenCount,
  max_completion_tokens: tokenCount,
  top_provider: lenient(z.object({ context_length: tokenCount, max_completion_tokens: tokenCount })),
  providers: lenient(z.array(z.object({ context_length: tokenCount }))),
  architecture: lenient(z.object({ input_modalities: names })),
  supported_parameters: names,
  reasoning: lenient(z.object({ mandatory: z.boolean(), supported_efforts: lenient(z.array(z.unknown())) })),
  capabilities: lenient(z.object({ vision: lenient(z.boolean()), function_calling: lenient(z.boolean()) })),
  pricing: lenient(
    z.object({ prompt: perToken, completion: perToken, input_cache_read: perToken, input_cache_write: perToken }),
  ),
});
type Entry = z.infer<typeof entrySchema>;

const entriesSchema = z.array(lenient(entrySchema));
const geminiListingSchema = z
  .object({
    models: z.array(z.object({ name: z.string(), inputTokenLimit: tokenCount, supportedGenerationMethods: names })),
  })
  .transform(({ models }) =>
    models
      .filter((model) => model.supportedGenerationMethods?.includes("generateContent"))
      .map((model) =>
        entrySchema.parse({ id: model.name.replace(/^models\//, ""), context_length: model.inputTokenLimit }),
      ),
  );
const listingSchema = z
  .union([entriesSchema, z.object({ data: entriesSchema }).transform(({ data }) => data), geminiListingSchema])
  .catch([]);

export interface ListedModel extends ServerModel {
  /** False where the server says that it cannot call tools. */
  forAgents: boolean;
}

/** Reads `GET /models`, to which each host has added its own fields. */
export function readListing(reply: unknown): Map<string, ListedModel> {
  return new Map(listingSchema.parse(reply).flatMap((entry) => (entry ? [[entry.id, describe(entry)] as const] : [])));
}

function describe(entry: Entry): ListedModel {
  const { top_provider: top, providers = [], supported_parameters: parameters, capabilities } = entry;
  const modalities = entry.architecture?.input_modalities;
  // Behind a router, a request may land on any of the hosts.
  const windows = [entry, top, ...providers].flatMap((host) => host?.context_length ?? []);
  const smallest = windows.length > 0 ? Math.min(...windows) : undefined;
  return {
    contextWindow: entry.max_model_len ?? entry.context_window ?? entry.max_context_length ?? smallest,
    maxOutput: top?.max_completion_tokens ?? entry.max_completion_tokens,
    vision: modalities?.includes("image") ?? capabilities?.vision,
    pdf: modalities?.includes("file"),
    reasoning: parameters?.includes("reasoning"),
    structuredOutput: parameters?.includes("structured_outputs"),
    quirks: entry.reasoning && { effortLevels: effortLevelsOf(entry.reasoning) },
    price: priceOf(entry.pricing),
    forAgents:
      parameters?.includes("tools") ??
      capabilities?.function_calling ??
      !/embed|image|audio|rerank/.test(entry.type ?? ""),
  };
}

/** Asking a model that must reason for `none` is an error, and asking any other for `low` in its place turns it on. */
function effortLevelsOf({ mandatory, supported_efforts: taken }: NonNullable<Entry["reasoning"]>): Effort[] {
  const levels: readonly unknown[] = taken ?? DEFAULT_QUIRKS.effortLevels;
  return effortSchema.options.filter((level) => (level === "none" ? !mandatory : levels.includes(level)));
}

function priceOf(pricing: Entry["pricing"]): Price | undefined {
  if (pricing?.prompt === undefined || pricing.completion === undefined) return undefined;
  const { prompt: input, completion: output, input_cache_read: cacheRead, input_cache_write: cacheWrite } = pricing;
  return { input, output, cacheRead, cacheWrite };
}
