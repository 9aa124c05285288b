import { RoundhouseError } from "../contracts/errors.ts";
import type { ResolvedModel } from "../providers/resolved.ts";
import type { Delivery } from "./attempt.ts";
import { deferTools } from "./deferral/defer-tools.ts";
import { describeFailure, type Failure, isRequestFault } from "./failure.ts";
import { estimateInputTokens } from "./formats/token-estimate.ts";
import type { ModelPlan } from "./model-choice.ts";
import { ModelAttempts } from "./retries.ts";

/** Asks each model in turn. Returns nothing if one answered, else the failures, led by the one to report. */
export async function deliver(delivery: Delivery, { own, models }: ModelPlan): Promise<Failure[]> {
  const { route, reply, meter } = delivery;
  const failures: Failure[] = [];
  for (const model of models) {
    const previous = failures.at(-1);
    const move = { type: "fallback", from: (previous?.model ?? own).reference, to: model.reference } as const;
    let attempts: ModelAttempts;
    if (previous) meter.leave(describeFailure(previous));
    try {
      if (model !== own) checkWindow(delivery, model);
      attempts = new ModelAttempts(delivery, model);
      await meter.admit(model);
    } catch (error) {
      if (model === own || !(error instanceof RoundhouseError)) {
        // A request that was never sent has its row too.
        meter.moveTo(model, previous && describeFailure(previous));
        throw error;
      }
      route.emit({ ...move, reason: error.problem, skipped: true });
      continue;
    }
    if (previous) route.emit({ ...move, reason: describeFailure(previous), skipped: false });

    meter.moveTo(model, previous && describeFailure(previous));
    // Without this memory, every step of a turn would sit out all the retries of a model that is down.
    const failure = await attempts.run(model === models.at(-1) || !route.failingModels.has(model.reference));
    if (!failure) {
      route.failingModels.delete(model.reference);
      return [];
    }
    // A fallback's complaint about the request must not make the client compact, or shed features, for its sake.
    if (reply.committed || (isRequestFault(failure) && (model === own || !previous))) return [failure];
    if (!isRequestFault(failure)) route.failingModels.add(model.reference);
    failures.push(failure);
  }
  return failures;
}

function checkWindow({ request }: Delivery, model: ResolvedModel): void {
  const { reference, contextWindow } = model;
  const tokens = estimateInputTokens(deferTools(request, model).request);
  if (tokens < contextWindow) return;
  const problem = `The window of ${reference} (${contextWindow} tokens) is too small for about ${tokens} tokens.`;
  throw new RoundhouseError("too_large", problem);
}
