import type { JsonObject } from "../contracts/json.ts";
import type { ScriptedProviderOptions, ScriptedRequest } from "./script.ts";

const CREATED = new Date("2026-01-01T00:00:00Z");

/** Matches the list of models, or one of them by its id. */
export const MODELS_PATH = /^\/(v1|v1beta)\/models(?:\/([^:]+))?$/;

/** As its vendor gives it: OpenAI's list says nothing of limits. Undefined for an unknown id. */
export function describeModels(
  format: ScriptedRequest["format"],
  id: string | undefined,
  { models = [], contextWindow, maxOutput }: ScriptedProviderOptions,
): JsonObject | undefined {
  const describe = (name: string): JsonObject => {
    if (format === "gemini") {
      const limits = { inputTokenLimit: contextWindow, outputTokenLimit: maxOutput };
      return { name: `models/${name}`, displayName: name, ...limits, supportedGenerationMethods: ["generateContent"] };
    }
    if (format === "anthropic") {
      const limits = { max_input_tokens: contextWindow, max_tokens: maxOutput };
      return { type: "model", id: name, display_name: name, created_at: CREATED.toISOString(), ...limits };
    }
    return { id: name, object: "model", created: CREATED.getTime() / 1000, owned_by: "system" };
  };
  if (id !== undefined) return models.includes(id) ? describe(id) : undefined;
  const data = models.map(describe);
  if (format === "gemini") return { models: data };
  if (format === "anthropic")
    return { data, has_more: false, first_id: models[0] ?? null, last_id: models.at(-1) ?? null };
  return { object: "list", data };
}
