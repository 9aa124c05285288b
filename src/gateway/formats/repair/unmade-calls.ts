import type { MessagesRequest } from "../messages.ts";
import { readJson } from "./call-json.ts";
import { fromFirstMarkup } from "./markup-scanner.ts";
import type { OfferedTools } from "./offered-tools.ts";
import { readMarkup, toCall } from "./read-markup.ts";
import { isQuoted, someInput } from "./text-calls.ts";

/** The model is about to act, and not about to explain. */
const INTENT =
  /\b(?:let me|let['’]s|I['’]ll|I will|I(?: am|['’]m) going to|waiting for)\b(?! (?:know|show|explain|give|need|summari[sz]e|be)\b)/i;
const FENCED = /^```(?:json)?\n(.*)\n```$/s;
const MAX_SENTENCE_CHARS = 300;

/** Whether the answer stops at the colon before a call, as in "Let me run the tests:". */
export function announcesCall(said: string): boolean {
  const sentences = said.slice(-MAX_SENTENCE_CHARS).split(/\n|[.!?] /);
  return said.endsWith(":") && INTENT.test(sentences.at(-1) ?? "");
}

/** Whether the answer holds a call that seems meant, though it is too uncertain to run: text follows, or it has no tags. */
export function holdsUnmadeCall(said: string, tools: OfferedTools, { messages }: MessagesRequest): boolean {
  const markup = fromFirstMarkup(said);
  if (markup !== "") {
    const { calls, rest } = readMarkup(markup);
    const [call] = calls;
    const isMeant =
      INTENT.test(lastLine(said.slice(0, -markup.length))) || INTENT.test(rest.slice(0, MAX_SENTENCE_CHARS));
    return !!call && isMeant && !!tools.find(call.name) && !isQuoted([call.source], messages);
  }
  const lineStart = said.search(/^(?:```json\n)?\{/m);
  const isAnnounced = lineStart > 0 && INTENT.test(lastLine(said.slice(0, lineStart)));
  const ending = isAnnounced ? said.slice(lineStart) : said;
  const bare = FENCED.exec(ending)?.[1]?.trim() ?? ending;
  const name = bareCallIn(bare);
  return !!name && !!tools.find(name) && !someInput(messages, (input) => input.includes(bare));
}

function lastLine(text: string): string {
  const end = text.trimEnd().slice(-MAX_SENTENCE_CHARS);
  return end.slice(end.lastIndexOf("\n") + 1);
}

/** The tool named by a text that is only a call in JSON or Python. */
function bareCallIn(text: string): string | undefined {
  if (!/^\[?\s*\{/.test(text)) return /^\[([\w.-]+)\(\w+=.*\)\]$/s.exec(text)?.[1];
  const [value] = [readJson(text)].flat();
  return /"(arguments|parameters)"/.test(text) ? toCall(value, text)?.name : undefined;
}
