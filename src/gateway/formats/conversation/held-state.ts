import { RoundhouseError } from "../../../contracts/errors.ts";
import { isJsonObject } from "../../../contracts/json.ts";
import type { MessagesRequest } from "../messages.ts";
import type { Target } from "./target.ts";

/** For a part of a request that only names something. Without it, the model would answer another question. */
export function heldByAnthropic(what: string, { model }: Target): RoundhouseError {
  return new RoundhouseError(
    "unsupported",
    `The request names ${what} that Anthropic holds, which ${model.reference} cannot reach.`,
    {
      remedy: "Send the content itself, or ask a model on Anthropic's own service.",
    },
  );
}

export function refuseHeldState({ container, resumption }: MessagesRequest, target: Target): void {
  if (target.betas) return;
  if (isJsonObject(container) ? container.id : container) throw heldByAnthropic("a container", target);
  if (isJsonObject(resumption) && resumption.token) throw heldByAnthropic("a paused reply", target);
}
