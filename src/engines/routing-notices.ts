import type { BodyOf } from "../contracts/events.ts";
import type { Routing } from "../providers/resolved.ts";

/** What the user should know about the models that an agent starts with. */
export function routingNotices({ model, unavailable }: Routing): BodyOf<"notice">[] {
  const warning = (code: string, text: string): BodyOf<"notice"> => ({ type: "notice", level: "warning", code, text });
  const notices = unavailable.map(({ reference, reason }) =>
    warning("model_unavailable", `${reference} will not be used: ${reason}`),
  );
  if (model.limitsFrom !== "assumed") return notices;
  const text =
    `The context window of ${model.reference} is not known, so ${model.contextWindow} tokens are assumed. ` +
    `Set "contextWindow" for it under providers.${model.provider.id}.models in config.json.`;
  return [warning("assumed_context_window", text), ...notices];
}
