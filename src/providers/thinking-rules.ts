import type { ModelRule } from "./model-traits.ts";

/** Claude's `lines` from a version on, as any host spells it. `-latest` stands for the newest. */
function claudeFrom(lines: string, major: number, minor: number): RegExp {
  const version = String.raw`${major}[-.]([${minor}-9]|\d\d)|[${major + 1}-9]|\d\d|latest`;
  return new RegExp(String.raw`claude-(${lines})-(${version})\b`);
}

/** GLM from 5.3 on. Fireworks writes the point as `p`. */
export const THINKING_GLM = /glm-?(5[.p]([3-9]|\d\d)|[6-9])/;
/** Kimi from K3 on. Its coding plan leaves out the `kimi-`. */
export const THINKING_KIMI = /(^|kimi-)k[3-9]|^kimi-for-coding$/;

/** How each family's thinking is controlled, on every host. Later rows refine earlier ones. */
export const THINKING_RULES: readonly ModelRule[] = [
  {
    match: claudeFrom("opus|sonnet|haiku|fable|mythos", 4, 7),
    quirks: { adaptiveThinking: true, thinkingBudget: false, sampling: false },
  },
  { match: /claude-(fable|mythos)/, quirks: { thinkingOff: "never" } },
  { match: claudeFrom("fable|mythos", 5, 1), quirks: { forcedTool: "never", boundThinking: true } },
  {
    match: claudeFrom("opus|sonnet", 5, 5),
    quirks: { thinkingOff: "never", forcedTool: "never", boundThinking: true },
  },
  { match: /claude-sonnet-5[-.]5\b/, quirks: { thinkingOff: "between_tools" } },
  { match: claudeFrom("haiku", 5, 5), quirks: { boundThinking: true } },
  { match: THINKING_GLM, quirks: { thinkingOff: "never", effortLevels: ["low", "high", "max"] } },
];
