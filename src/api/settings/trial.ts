import type { ConfigSource } from "../../config/config-source.ts";
import { type ErrorInfo, RoundhouseError, toErrorInfo } from "../../contracts/errors.ts";
import { splitModelReference } from "../../contracts/model-reference.ts";
import type { Trial } from "../../contracts/setup.ts";
import { askThrough, RequestFailed } from "../../gateway/ask-through.ts";
import { Gateway } from "../../gateway/gateway.ts";
import { isForChat } from "../../providers/catalogue.ts";
import { providerConfig } from "../../providers/definition.ts";
import { ServerModels } from "../../providers/discovery/server-models.ts";
import { likelyModel } from "../../providers/likely-model.ts";
import { ProviderRegistry } from "../../providers/registry.ts";
import type { ResolvedProvider } from "../../providers/resolved.ts";
import { withModels } from "./draft.ts";
import type { SettingsParts } from "./parts.ts";

const GREETING = { max_tokens: 256, messages: [{ role: "user", content: "Say OK." }] };
const PATIENCE_MS = 60_000;
const REMEDIES: Record<number, string> = {
  400: "Choose another model, or check the format.",
  404: "Choose another model, or check the address.",
  429: "Wait a little and test again, or choose another model.",
  502: "Check the address and the network, and test again.",
  529: "Wait a little and test again, or choose another model.",
};

/**
 * Lists a provider's models and asks one for a word, through a gateway of its own. The list alone proves nothing:
 * several vendors give it to anyone. Throws if the provider has no key that it accepts.
 */
export async function runTrial(
  parts: SettingsParts,
  scratch: ConfigSource,
  id: string,
  wanted?: string,
): Promise<Trial> {
  const provider = registryOver(parts, scratch).provider(id);
  const { served, refusal } = await servedModels(parts, provider);
  const config = withModels(scratch, id, served);
  const providers = registryOver(parts, config);
  const named = Object.keys(providerConfig(scratch, id)?.models ?? {});
  const idOf = (reference: string): string => splitModelReference(reference).model;
  const offered = new Set([...named, ...served]);
  const known = await providers.listModels(id).catch(() => []);
  const models = served.length > 0 ? known.filter(({ reference }) => offered.has(idOf(reference))) : known;
  const model = wanted ?? named[0] ?? likelyModel(models.map(({ reference }) => idOf(reference)));
  if (model === undefined) {
    if (refusal) throw refusal;
    const problem: ErrorInfo = {
      code: "invalid_input",
      message: "The server lists no models",
      remedy: "Type the name of one.",
    };
    return { models, model: null, problem };
  }
  // Only Claude Code holds the subscription's login.
  if (provider.passThrough) return { models, model };

  const gateway = await Gateway.start({ ...parts, config, providers, retryPolicy: { maxAttempts: 1 } });
  try {
    await greet(gateway, `${id}/${model}`);
    return { models, model };
  } catch (error) {
    return { models, model, problem: explain(error, provider) };
  } finally {
    await gateway.close();
  }
}

function registryOver({ env, upstream }: SettingsParts, config: ConfigSource): ProviderRegistry {
  return new ProviderRegistry({ config, env, upstream });
}

/** A key may be allowed to chat and not to list, so a refusal counts only where no model is known without the list. */
async function servedModels(
  { upstream }: SettingsParts,
  provider: ResolvedProvider,
): Promise<{ served: string[]; refusal?: RoundhouseError }> {
  if (provider.passThrough) return { served: [] };
  try {
    const listing = await new ServerModels(upstream).list({ provider, hosted: false });
    return { served: [...listing].flatMap(([id, { forAgents }]) => (forAgents && isForChat(id) ? [id] : [])).sort() };
  } catch (error) {
    const remedy = "Check that the server is running at this address, and that the key is whole if it needs one.";
    return { served: [], refusal: new RoundhouseError("upstream", toErrorInfo(error).message, { remedy }) };
  }
}

async function greet(gateway: Gateway, model: string): Promise<void> {
  const route = await gateway.openRoute({ model, background: model, fallback: [] });
  const signal = AbortSignal.timeout(PATIENCE_MS);
  signal.addEventListener("abort", route.close);
  await askThrough(route, GREETING).catch((error: unknown) => {
    throw signal.aborted
      ? new RoundhouseError("upstream", `${model} gave no answer in ${PATIENCE_MS / 1000} s`)
      : error;
  });
}

function explain(error: unknown, { keys }: ResolvedProvider): ErrorInfo {
  if (!(error instanceof RequestFailed)) return toErrorInfo(error);
  if (error.status !== 401)
    return { code: "upstream", message: error.message, remedy: REMEDIES[error.status] ?? error.remedy };
  const remedy =
    keys.length > 0 ? "Check that the key is whole, still valid and meant for this provider." : "Give it a key.";
  throw new RoundhouseError("missing_key", error.message, { remedy });
}
