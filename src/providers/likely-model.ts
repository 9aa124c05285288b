/** Families that suit a coding agent at an everyday price, the likeliest first. */
const FAMILIES = [
  /gemini-[\d.]+-flash$/,
  /claude-sonnet-[\d.-]+$/,
  /gpt-[\d.]+-sol$/,
  /gpt-[5-9](\.\d+)?$/,
  /deepseek-flash$/,
  /kimi-k[\d.p]+(-pro)?$/,
  /glm-[\d.p]+$/,
  /grok-\d(\.\d)?$/,
  /minimax-m[\d.]+$/,
  /mistral-medium-latest$/,
  /qwen[\d.]+-(max|plus)$/,
  /coder|devstral/,
  /gpt-oss-120b$/,
  /deepseek/,
];

/** A model to offer first to someone who has not chosen: the newest of the first family on offer. */
export function likelyModel(ids: readonly string[]): string | undefined {
  const newestFirst = ids.toSorted((a, b) => b.localeCompare(a, "en", { numeric: true }));
  return FAMILIES.flatMap((family) => newestFirst.find((id) => family.test(id.toLowerCase())) ?? [])[0] ?? ids[0];
}
