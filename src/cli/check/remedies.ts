import type { Quirks } from "../../contracts/quirks.ts";
import type { ResolvedModel } from "../../providers/resolved.ts";
import type { RequestFailed } from "./ask.ts";

/** What vendors say when a request needs a quirk that the config lacks. The first that fits is offered. */
const QUIRK_SIGNS: [wording: RegExp, quirk: Partial<Quirks>][] = [
  [/reasoning_content.*(passed back|missing)/i, { reasoningReplay: "reasoning_content" }],
  [/reasoning_content|reasoning_details/, { reasoningReplay: "none" }],
  [/'max_tokens' is not supported/, { maxTokensField: "max_completion_tokens" }],
  [/max_completion_tokens/, { maxTokensField: "max_tokens" }],
  [/stream_options/, { streamUsageOption: false }],
  [/prompt_cache_key/, { promptCacheKey: false }],
  [/cache_control/, { cacheMarkers: false }],
  [/reasoning_effort/, { reasoningControl: "none" }],
  [/call id.*length of 9/i, { callIds: "nine-characters" }],
  [/role 'user' after role 'tool'/, { userAfterTool: false }],
];

export function providerSetting({ provider }: ResolvedModel, name: string): string {
  return `providers.${provider.id}.${name}`;
}

export function modelSetting(model: ResolvedModel, name: string): string {
  return providerSetting(model, `models[${JSON.stringify(model.id)}].${name}`);
}

/** `usual` is the probe's own remedy, for a refusal that points nowhere else. */
export function remedyFor({ status, message }: RequestFailed, model: ResolvedModel, usual?: string): string {
  const { id, baseUrl, keys, format } = model.provider;
  const setting = (name: string): string => providerSetting(model, name);
  if (status === 401 || status === 403) {
    if (keys.length === 0) return `Set ${setting("apiKey")}.`;
    return `Replace the key (${keys.map(({ label }) => label).join(", ")}), or check that it is one for ${baseUrl}.`;
  }
  if (status === 402) return "Add credit to the account, or use another key.";
  if (status === 429) return `Wait and check again, or add keys to ${setting("keys")}.`;
  if (status === 404) {
    return `See \`roundhouse models ${id}\` for its model names, and check that ${baseUrl} speaks the ${format} format.`;
  }
  const sign = QUIRK_SIGNS.find(([wording]) => wording.test(message));
  if (sign) return `Add ${JSON.stringify(sign[1])} to ${setting("quirks")}, or set ${setting("preset")} to its vendor.`;
  if (usual) return usual;
  if (status === 400) return `Set ${setting("preset")} to its vendor, or ${setting("quirks")} to fit the message.`;
  return `Check that the server at ${baseUrl} is up and speaks the ${format} format, then check again.`;
}
