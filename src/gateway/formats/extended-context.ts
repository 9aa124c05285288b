const BETA_HEADER = "anthropic-beta";
export const EXTENDED_CONTEXT_BETA = "context-1m-2025-08-07";

/** Also as other hosts spell them: `anthropic/claude-opus-4.6`, `us.anthropic.claude-opus-4-6-v1`. */
const CAPABLE_MODEL = /claude-(opus-4[-.][67]|sonnet-4[-.]6)(?!\d)/i;

/** Adds flags to `anthropic-beta`, in place, leaving one header in lower case that names each flag once. */
export function addBetas(headers: Record<string, string>, betas: string): void {
  const lists: string[] = [];
  for (const [name, value] of Object.entries(headers)) {
    if (name.toLowerCase() !== BETA_HEADER) continue;
    lists.push(value);
    delete headers[name];
  }
  const flags = new Map<string, string>();
  for (const flag of [...lists, betas].join(",").split(/[\s,]+/)) {
    if (flag !== "" && !flags.has(flag.toLowerCase())) flags.set(flag.toLowerCase(), flag);
  }
  if (flags.size > 0) headers[BETA_HEADER] = [...flags.values()].join(",");
}

/** Asks for the 1M-token window, where the model has one. Changes `headers` in place and returns it. */
export function injectExtendedContextBeta(
  headers: Record<string, string>,
  model: string,
  useExtendedContext: boolean,
): Record<string, string> {
  if (useExtendedContext && CAPABLE_MODEL.test(model)) addBetas(headers, EXTENDED_CONTEXT_BETA);
  return headers;
}
