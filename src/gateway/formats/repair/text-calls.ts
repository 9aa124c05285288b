import type { RequestBlock, RequestMessage } from "../messages.ts";
import { fromFirstMarkup } from "./markup-scanner.ts";
import { MARKUPS } from "./markups.ts";
import { type MarkupReading, readMarkup } from "./read-markup.ts";

/** `sound`: markup from start to end. `unreadable`: plainly ends in a call. `prose`: ends in ordinary text. */
export type Verdict = ({ kind: "sound" } & MarkupReading) | { kind: "unreadable" | "prose" };

const CLOSERS = Object.values(MARKUPS).flatMap(({ end, wrapper }) => [wrapper.source, end?.source ?? wrapper.source]);
const CLOSER = new RegExp(CLOSERS.join("|"));
const ENDS_IN_TAG = /<[^<>\n]{1,40}>$|^[\s\]}]+$/;
/** An answer has no more examples than this outside code. */
const MAX_EXAMPLES = 64;

/** Judges the end of a reply, from its first opening tag on. */
export function judgeMarkup(markup: string): Verdict {
  let text = markup;
  for (let examples = 0; text !== "" && examples < MAX_EXAMPLES; examples++) {
    const reading = readMarkup(text);
    let { rest } = reading;
    if (rest === "") {
      const isEmpty = reading.calls.length === 0 && reading.text + reading.thinking === "";
      // A call that follows an example, or a call and a remark, may be meant with it or without.
      if (examples > 0) return { kind: isEmpty ? "prose" : "unreadable" };
      return isEmpty ? { kind: /^\S+\n/.test(text) ? "unreadable" : "prose" } : { kind: "sound", ...reading };
    }
    if (reading.calls.length === 0 || /^[<[{]/.test(rest)) {
      const closer = CLOSER.exec(rest.slice(1));
      if (!closer) return { kind: "unreadable" };
      rest = readMarkup(rest.slice(1 + closer.index + closer[0].length)).rest;
      if (rest === "") return { kind: "unreadable" };
    }
    text = fromFirstMarkup(rest);
    if (text === "" && ENDS_IN_TAG.test(rest.trimEnd().slice(-64))) return { kind: "unreadable" };
  }
  return { kind: text === "" ? "prose" : "unreadable" };
}

/** Whether any of the markup stands in a user's message or a tool's result, however it is spaced, numbered or escaped. */
export function isQuoted(markups: readonly string[], messages: readonly RequestMessage[]): boolean {
  const sought = markups.map((markup) => markup.split(/\n|\\n|</).map(lettersOf));
  return someInput(messages, (text) => {
    if (!/[<[]|&lt;|\\u003c/i.test(text)) return false;
    const letters = lettersOf(text);
    return sought.some((parts) => {
      let position = 0;
      return parts.every((part) => {
        const found = letters.indexOf(part, position);
        position = found + part.length;
        return found >= 0;
      });
    });
  });
}

/** Whether any text that the model did not write itself passes the test. */
export function someInput(messages: readonly RequestMessage[], test: (text: string) => boolean): boolean {
  return messages.some(({ role, content }) => role !== "assistant" && textsOf(content).some(test));
}

function textsOf(content: unknown): string[] {
  if (!Array.isArray(content)) return typeof content === "string" ? [content] : [];
  return content.flatMap((block: RequestBlock) => {
    const source = block.source as RequestBlock | undefined;
    return textsOf(block.text ?? block.content ?? (source?.type === "text" ? source.data : source?.content));
  });
}

function lettersOf(text: string): string {
  return text.replace(/\\(?:[nrt]|u00\w\w)|&(?:lt|gt|quot|amp);|\P{L}/gu, "").toLowerCase();
}
