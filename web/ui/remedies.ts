import type { Remedies } from "../../src/contracts/notices.ts";

/** In place of those that name a command, a flag or the config file, where the web app can do it itself. */
export const REMEDIES: Remedies = {
  untrusted_folder: ({ folder }) => `To use them, trust ${folder} in Settings → Permissions.`,
  assumed_context_window: ({ model }) => `Set the context window of ${model} in Settings → Models.`,
  family_limits: () => "If that is wrong, set its context window in Settings → Models.",
  unknown_context_window: ({ model }) =>
    `Check the name and load ${model} on its server, or set its context window in Settings → Models.`,
  window_too_small: ({ model }) =>
    `Run ${model} with a window of 65536 or more and set that in Settings → Models, or start a session on the light engine.`,
  prompt_truncated: () => "Raise the context length on the server, or set the true one in Settings → Models.",
  price_tier: ({ above }) => `Send /compact to go back, or set its context window to ${above} in Settings → Models.`,
  no_model: () => "Choose one, or set a default model in Settings → Models.",
  no_key: ({ provider }) => `Add a key for ${provider} in Settings → Providers.`,
  unknown_price: ({ model }) => `Give ${model} a price in Settings → Models, or remove the caps in Settings → Caps.`,
  session_cap_reached: () => "Raise the cap in Settings → Caps, or start a new session.",
  day_cap_reached: () => "Raise the cap in Settings → Caps, or wait until midnight.",
  provider_not_found: () => "Check the model's name in Settings → Models, and the address in Settings → Providers.",
  provider_overloaded: () => "Try again later, or add a fallback model in Settings → Models.",
  provider_server: () => "Try again later, or add a fallback model in Settings → Models.",
  unknown_session: () => "Choose a session from the list.",
  no_import_folder: () => "Choose the project's folder on this machine, and turn on “Continue it in …”.",
};
