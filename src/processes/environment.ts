import type { Environment } from "../contracts/environment.ts";
import type { ProviderRegistry } from "../providers/registry.ts";
import { isEverydayVariable } from "../providers/secrets.ts";

const WITHHELD = [
  /^ROUNDHOUSE_/,
  /^ANTHROPIC_/,
  // Cloud backends, and logins that come by way of the environment.
  /^CLAUDE_CODE_(USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC)|OAUTH_|API_KEY_)/,
  /^AWS_BEARER_TOKEN_BEDROCK$/,
  // Left by a Claude Code session that Roundhouse itself runs in.
  /^(CLAUDECODE$|CLAUDE_CODE_(ENTRYPOINT|SESSION_|CHILD_|MESSAGING_|SSE_PORT))/,
];

/** The user's environment for an agent, a plugin or a server: without keys under any name, or model routing. */
export function keyFreeEnvironment(
  env: Environment,
  providers: Pick<ProviderRegistry, "secretVariables" | "secrets">,
): Record<string, string> {
  // Windows ignores the case of names.
  const names = new Set(providers.secretVariables().map((name) => name.toUpperCase()));
  const secrets = [...providers.secrets(), env.ROUNDHOUSE_TOKEN, env.ROUNDHOUSE_DATABASE_URL];
  const isWithheld = (name: string): boolean => names.has(name) || WITHHELD.some((pattern) => pattern.test(name));
  // A password such as "postgres" must not cost a shell its PATH.
  const holdsSecret = (name: string, value: string): boolean =>
    !isEverydayVariable(name) &&
    secrets.some((secret) => secret && (secret.length < 8 ? value === secret : value.includes(secret)));
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value === undefined || isWithheld(name.toUpperCase()) || holdsSecret(name, value) ? [] : [[name, value]],
    ),
  );
}
