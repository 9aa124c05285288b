/** It ends at its closing tag, or where a model that forgot that begins the summary, or where the reply was cut. */
const ANALYSIS = /^\s*<analysis>.*?(?:<\/analysis>|<summary>|$)/s;

/** The SDK puts any text in place of the history, even empty tags, or only the analysis that it asks for first. */
export function holdsSummary(reply: string): boolean {
  return (
    reply
      .replace(ANALYSIS, "")
      .replace(/<\/?summary>/g, "")
      .trim() !== ""
  );
}
