/** It ends at its closing tag, or where a model that forgot that begins the summary, or where the reply was cut. */
const ANALYSIS = /^\s*<analysis>.*?(?:<\/analysis>|<summary>|$)/s;
/** A longer reply says something, however it begins. */
const MAX_CHAT_CHARS = 200;
/** How a reply begins that agrees, promises or declines. */
const CHAT_START =
  /^\W*(?:(?:sure|ok(?:ay)?|yes|no problem|alright|all right|certainly|of course|absolutely|got it|understood|will do|thanks?|sorry|hello|hi|here(?: is|['’]s)|let me|let['’]s|I(?:['’](?:ll|m)| will| am| can(?:not)?| apologi[sz]e| understand))\b|好的|当然|明白|收到|抱歉)/i;
/** In any language, a summary does not end by exclaiming, asking or announcing. */
const CHAT_END = /(?:[!?:…！？：]|\.{3}|\p{Extended_Pictographic}\uFE0F?)$/u;
/** "Done.", "Claro." */
const ONE_WORD = /^[\p{L}'’]{1,12}\.$/u;
/** After such a start, a colon or a line break may lead to the summary. */
const LEAD_IN = /^[^:：\n]*[:：\n]\s*(?=\S)/;

/**
 * The SDK puts any text in place of the history: empty tags, only the analysis that it asks for first, or "Sure!".
 * Length alone proves nothing, since a short conversation has a short summary.
 */
export function holdsSummary(reply: string): boolean {
  const text = reply
    .replace(ANALYSIS, "")
    .replace(/<\/?summary>/g, "")
    .trim();
  if (!/[\p{L}\p{N}]/u.test(text)) return false;
  if (text.length > MAX_CHAT_CHARS || reply.includes("</summary>")) return true;
  const body = CHAT_START.test(text) ? text.replace(LEAD_IN, "") : text;
  return !CHAT_START.test(body) && !CHAT_END.test(body) && !ONE_WORD.test(body);
}
