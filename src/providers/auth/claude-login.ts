import { SUBSCRIPTION_PROVIDER } from "../../contracts/model-reference.ts";
import { isLoopback } from "../addresses.ts";
import type { ProviderAuth } from "./provider-auth.ts";

const FIELDS = new Set(["preset", "format", "baseUrl", "idleTimeout", "background", "models"]);

/** The user's own Claude subscription. Claude Code holds the login, and the gateway relays it. */
export const CLAUDE_LOGIN: ProviderAuth = {
  holder: "client",
  usesKeys: false,
  billedByToken: false,
  relayedHeaders: /^anthropic-ratelimit-/,
  refusals: {
    auth: { remedy: "Sign in again with Claude Code itself." },
    rate_limit: { remedy: 'Try again later, or name another model under "fallback" in the config.' },
    // Claude Code reads the 429 of a spent window.
    quota: { status: 429, remedy: "Wait until the subscription's window resets, or use a provider with a key." },
  },
  checkConfig({ id, config, format, baseUrl, isUsualHost }) {
    if (id !== (config.preset ?? id)) return ["preset", `the subscription is only ever "${SUBSCRIPTION_PROVIDER}"`];
    const field = Object.keys(config).find((name) => !FIELDS.has(name));
    if (field) return [field, "the subscription only relays your own Claude login, so it cannot be set"];
    if (format === "anthropic" && (isUsualHost || isLoopback(new URL(baseUrl).hostname))) return undefined;
    return ["baseUrl", "your Claude login goes only to Anthropic or to this machine", "Remove it."];
  },
  authorize: async ({ headers }, { addClientLogin }) => addClientLogin?.(headers) ?? headers,
};
