import type { ModelLimit } from "../exchange.ts";

/** Only refusals of every image. One that is too large, or of the wrong type, says nothing about the model. */
const NO_IMAGES = [
  /image inputs? (is|are) not supported|image_url is only supported by/i,
  /(does not|doesn't|no endpoints found that) support (images|image inputs?|vision)\b/i,
  /not a multi-?modal model|text-only (model|server)|unknown variant .image_url/i,
];

const OUTPUT_CAPS = [
  /supports at most (\d+) completion tokens/,
  /range of max_tokens (?:is|should be) \[1, ?(\d+)\]/i,
  /max_(?:completion_|output_)?tokens\W{0,2} must be (?:less than or equal to|at most|<=) \W?(\d+)/,
  /max_tokens: \d+ > (\d+), which is the maximum/,
];

/** What a refusal shows of a model of which too much was assumed. */
export function findModelLimit(message: string): ModelLimit | undefined {
  if (NO_IMAGES.some((pattern) => pattern.test(message))) return { vision: false, pdf: false };
  const maxOutput = OUTPUT_CAPS.map((pattern) => Number(pattern.exec(message)?.[1])).find(Boolean);
  return maxOutput ? { maxOutput } : undefined;
}
