import { RoundhouseError } from "./errors.ts";

/** The provider id that stands for the user's own Claude subscription. */
export const SUBSCRIPTION_PROVIDER = "claude-code";

/** The scripted model of the web app's demo. Every host has it, and no config names it. */
export const DEMO_PROVIDER = "roundhouse-demo";
export const DEMO_MODEL = `${DEMO_PROVIDER}/scripted`;

const EXTENDED_CONTEXT_SUFFIX = /\[1m\]$/i;

export interface ModelReference {
  providerId: string;
  /** The raw id that the provider knows, which may hold further slashes. */
  model: string;
  useExtendedContext: boolean;
}

/** The only parser of `provider/model[1m]`. */
export function splitModelReference(reference: string): ModelReference {
  const trimmed = reference.trim();
  const slash = trimmed.indexOf("/");
  const model = trimmed.slice(slash + 1).replace(EXTENDED_CONTEXT_SUFFIX, "");
  if (slash < 1 || model === "") {
    throw new RoundhouseError("invalid_input", `"${reference}" is not a model reference`, {
      remedy: "Write it as provider/model, such as deepseek/deepseek-flash. `roundhouse models` lists them.",
      reason: "bad_model_reference",
    });
  }
  return { providerId: trimmed.slice(0, slash), model, useExtendedContext: EXTENDED_CONTEXT_SUFFIX.test(trimmed) };
}

export function joinModelReference({ providerId, model, useExtendedContext }: ModelReference): string {
  return `${providerId}/${model}${useExtendedContext ? "[1m]" : ""}`;
}
