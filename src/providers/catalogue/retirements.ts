/**
 * The ends that vendors have announced, which the public data lacks: ids, date and successor. The first match holds.
 * From developers.openai.com/api/docs/deprecations and api-docs.deepseek.com. Azure keeps its own schedule.
 */
export const RETIREMENTS: Readonly<Record<string, readonly (readonly [RegExp, string, string])[]>> = {
  deepseek: [[/^deepseek-(chat|reasoner)$/, "2026-07-24", "deepseek-flash"]],
  openai: [
    [/^(gpt-4(-turbo)?|o1(-pro)?|o3-mini)(-[\d-]+)?$|^gpt-4o-2024-05-13$/, "2026-10-23", "gpt-6.1-sol"],
    [/^(gpt-3\.5-turbo|o4-mini)(-[\d-]+)?$/, "2026-10-23", "gpt-6.1-terra"],
    [/^gpt-4\.1-nano(-[\d-]+)?$/, "2026-10-23", "gpt-6-luna"],
    [/^(gpt-5|o3)(-pro)?(-20[\d-]+)?$/, "2026-12-11", "gpt-6.1-sol"],
    [/^gpt-5-mini(-[\d-]+)?$/, "2026-12-11", "gpt-6.1-terra"],
    [/^gpt-5-nano(-[\d-]+)?$/, "2026-12-11", "gpt-6-luna"],
    [/^gpt-4(o|\.1)(-mini)?(-[\d-]+)?$/, "2027-01-14", "gpt-6-luna"],
    [/^gpt-5\.1(-20[\d-]+)?$/, "2027-04-01", "gpt-6.1-sol"],
  ],
};
