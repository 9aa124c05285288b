import type { ProviderAuth } from "./provider-auth.ts";

/** A key from the config, the saved keys or the environment. The default. */
export const API_KEY: ProviderAuth = {
  holder: "gateway",
  usesKeys: true,
  billedByToken: true,
  async authorize({ headers }, { provider: { authHeader }, key }) {
    if (!key) return headers;
    return { ...headers, [authHeader]: authHeader === "authorization" ? `Bearer ${key.secret}` : key.secret };
  },
};
