import { z } from "zod";
import { priceSchema } from "../config.ts";
import { errorInfoSchema } from "../error-info.ts";
import { modelSummarySchema } from "../providers.ts";
import { providerDraftSchema, providerStatusSchema, trialSchema } from "../setup.ts";
import { command, nothing } from "./command.ts";

const name = z.string().min(1).max(500);

export const providerCommands = {
  "providers:list": command(
    "Every provider and preset, with the health of its keys. It contacts no server.",
    nothing,
    z.object({ providers: z.array(providerStatusSchema) }),
  ),
  "providers:test": command(
    "List a provider's models and send one of them a short request. Nothing is saved.",
    providerDraftSchema,
    trialSchema,
  ),
  "providers:save": command(
    "Test a provider and, if it answers, save it with its key. Its model becomes the default if there is none.",
    providerDraftSchema.extend({ makeDefault: z.boolean().optional() }),
    z.object({ model: z.string() }),
  ),
  "providers:remove": command(
    "Remove a provider from the config, with its saved keys and the settings that name its models.",
    z.strictObject({ id: name }),
    nothing,
  ),
  "keys:remove": command("Forget a saved key.", z.strictObject({ keyId: name }), z.object({ removed: z.boolean() })),
  "models:list": command(
    "The models of each provider that is set up.",
    nothing,
    z.object({
      defaultModel: z.string().nullable(),
      providers: z.array(
        z.object({
          id: z.string(),
          name: z.string(),
          models: z.array(modelSummarySchema),
          problem: errorInfoSchema.optional(),
        }),
      ),
    }),
  ),
  "models:update": command(
    "Set a model's window or price in the config. Null removes the setting.",
    z.strictObject({
      reference: name,
      contextWindow: z.int().positive().nullable().optional(),
      price: priceSchema.nullable().optional(),
    }),
    nothing,
  ),
};
