import { keyFreeEnvironment } from "../../processes/environment.ts";
import type { ProviderEnv } from "../engine.ts";
import { withGitBash } from "../git-bash.ts";
import type { EngineServices } from "../services.ts";

/** The whole environment of a Claude Code subprocess. */
export async function sdkEnvironment(
  { env, providers, config }: Pick<EngineServices, "env" | "providers" | "config">,
  { env: routing, route }: ProviderEnv,
  extra: Record<string, string | undefined> = {},
): Promise<Record<string, string>> {
  const login = route?.routing.model.provider.passThrough ? env.CLAUDE_CODE_OAUTH_TOKEN : undefined;
  const merged: Record<string, string | undefined> = {
    ...keyFreeEnvironment(env, providers),
    CLAUDE_CODE_OAUTH_TOKEN: login,
    ...extra,
    ...routing,
  };
  // A proxy must not stand between the SDK and the gateway.
  const unproxied = [merged.no_proxy ?? merged.NO_PROXY, route && new URL(route.baseUrl).hostname].filter(Boolean);
  if (unproxied[0] !== "*") merged.no_proxy = merged.NO_PROXY = unproxied.join(",");
  const set = Object.entries(merged).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]]));
  return withGitBash(Object.fromEntries(set), config.current.gitBashPath);
}
