import type { Effort, FormatName } from "../contracts/models.ts";
import type { Quirks } from "../contracts/quirks.ts";

/** What one source knows of a model. A later source overrides an earlier one, field by field. */
export interface ModelTraits {
  contextWindow?: number;
  maxOutput?: number;
  vision?: boolean;
  pdf?: boolean;
  reasoning?: boolean;
  structuredOutput?: boolean;
  webSearch?: boolean;
  quirks?: Partial<Quirks>;
}

export interface ModelRule extends ModelTraits {
  /** Tested against the model's id in lower case. */
  match: RegExp;
  /** The rule holds only on this format. */
  format?: FormatName;
}

export const OFF_TO_HIGH: Effort[] = ["none", "low", "medium", "high"];
export const CLAUDE = /claude|^(opus|sonnet|haiku|fable)$/;
const OPENAI_REASONING = /(^|\/)(o[134]\b|gpt-([5-9]|\d\d\b)|codex-)/;

/**
 * What holds for a family of models on every host. Later rows refine earlier ones. Vision and output caps are here
 * only for the earlier and self-hosted models that the catalogue does not describe.
 */
export const MODEL_FAMILIES: readonly ModelRule[] = [
  { match: /deepseek|gpt-oss|gpt-3\.5|(^|\/)(gpt-4$|o[13]-mini)|qwq|qwen-?[\d.]*-?coder|codestral/, vision: false },
  {
    match: /llama-?v?3|minimax-m[12]|kimi-k2(?![.p][5-9])|glm-?[45]|grok-(3|code)|nemotron|qwen-?3-\d+b/,
    vision: false,
  },
  { match: /vision|-vl\b|glm-?[\d.p]+v/, vision: true },
  { match: /(^|\/)(chat)?gpt-[34]|gemini-(1|2\.0)|gemma-?[23]|claude-3(?![-.]7)|non-reasoning/, reasoning: false },

  { match: /(^|\/)(chat)?gpt-4(o|\.)/, maxOutput: 16_384 },
  { match: /(^|\/)gpt-(3|4$|4-|4o-2024-05)/, maxOutput: 4096 },
  {
    match: OPENAI_REASONING,
    maxOutput: 100_000,
    quirks: { stopSequences: false, sampling: false, maxTokensField: "max_completion_tokens" },
  },
  { match: /(^|\/)gpt-5[\d.]*-chat/, maxOutput: 16_384, reasoning: false },
  { match: /gemini-(2\.5|[3-9])|gemini-.*-latest/, maxOutput: 65_536 },
  { match: /gemini-[3-9a-z]/, quirks: { thinkingLevels: true, schemaWithTools: true } },
  // Thoughts count against the cap, so a short request that turns thinking off would otherwise get no text.
  { match: /gemini-2\.5-flash/, format: "gemini", quirks: { effortLevels: OFF_TO_HIGH } },
  { match: /gemma-[4-9]/, format: "gemini", quirks: { thinkingLevels: true } },
  { match: /(^|\/)(gpt-\d|o[134]\b)/, quirks: { schemaWithTools: true } },
  { match: /grok/, maxOutput: 30_000, quirks: { stopSequences: false } },
  { match: /deepseek-(reasoner|flash|v[4-9])|gpt-oss|kimi|glm-?(4[.p][5-9]|[5-9])|minimax-m/, maxOutput: 32_000 },
  { match: /kimi-k2-0711|glm-?4[.p]5v/, maxOutput: 16_384 },

  { match: CLAUDE, maxOutput: 64_000, quirks: { schemaDialect: "standard", thinkTags: false, schemaWithTools: true } },
  { match: /claude-(opus-4([-.][01])?(-\d{8})?$|4-opus)/, maxOutput: 32_000 },
  {
    match: /claude-([a-z]+-(4[-.][6-9]|[5-9])\b)|^(opus|sonnet|fable)$/,
    quirks: { adaptiveThinking: true, effortLevels: ["none", "low", "medium", "high", "max"] },
  },
  { match: /claude-[a-z]+-(4[-.][7-9]|[5-9])\b/, quirks: { sampling: false } },
  { match: /claude-3[-.]5/, maxOutput: 8192 },
  { match: /claude-3-[a-z]/, maxOutput: 4096 },
  {
    match: CLAUDE,
    format: "anthropic",
    pdf: true,
    structuredOutput: true,
    quirks: { anthropicBetas: true, cacheMarkers: true, imagesInToolResults: true },
  },
];

/** How OpenAI's models take an effort, wherever they are served under its own API. */
export const OPENAI_RULES: readonly ModelRule[] = [
  { match: OPENAI_REASONING, quirks: { reasoningControl: "reasoning_effort" } },
  { match: /^gpt-5-pro/, quirks: { effortLevels: ["high"] } },
  { match: /^gpt-(5\.[4-9]|[6-9])/, quirks: { effortWithTools: false } },
  { match: /-codex-spark/, contextWindow: 100_000 },
];

/** Kimi is trained on its own call ids, on any host. */
export const KIMI_RULE: ModelRule = {
  match: /kimi/,
  format: "openai-chat",
  quirks: { callIds: "function-indexed", schemaDialect: "inlined" },
};

export function matchingRules(rules: readonly ModelRule[], id: string, format: FormatName): ModelTraits[] {
  const name = id.toLowerCase();
  return rules.filter((rule) => rule.match.test(name) && (rule.format ?? format) === format);
}

export function mergeTraits(sources: readonly (ModelTraits | undefined)[]): ModelTraits {
  const merged: ModelTraits = {};
  for (const source of sources) {
    Object.assign(merged, defined(source), { quirks: { ...merged.quirks, ...defined(source?.quirks) } });
  }
  return merged;
}

function defined(fields: object = {}): object {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
