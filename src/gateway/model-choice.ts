import type { ResolvedModel, Routing } from "../providers/resolved.ts";
import type { Call } from "./call.ts";
import { BACKGROUND_MODEL_ALIAS } from "./route.ts";

export interface ModelPlan {
  /** The session's model. Only it may refuse a request for good: any other is passed over. */
  own: ResolvedModel;
  /** In the order in which they are asked. */
  models: ResolvedModel[];
}

const SMALL_CLAUDE = /haiku/i;

export async function planModels(call: Call): Promise<ModelPlan> {
  const routing = await call.route.models.routingFor(call.request.model);
  const { model: own, fallback } = routing;
  const first = await chooseModel(call, routing);
  const models = first.reference === own.reference ? [own] : [first, own];
  return { own, models: [...models, ...fallback.filter(({ reference }) => reference !== first.reference)] };
}

async function chooseModel({ route, request, requestClass }: Call, routing: Routing): Promise<ResolvedModel> {
  const { model, background } = routing;
  const name = request.model;
  const isAlias = name === BACKGROUND_MODEL_ALIAS;
  const wantsSmall =
    isAlias || requestClass === "auxiliary" || (requestClass === "subagent" && SMALL_CLAUDE.test(name));
  // A summary replaces the conversation, so it is never left to the small model.
  if (wantsSmall && requestClass !== "compaction" && background.reference !== model.reference) return background;
  if (isAlias || [model.id, model.baseId, model.reference].includes(name)) return model;
  return (await route.models.find(name, routing)) ?? model;
}
