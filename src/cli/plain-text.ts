import { stripVTControlCharacters } from "node:util";

/** Control characters other than tab and line feed, and those that reorder the text around them. */
const CONTROLS = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Makes untrusted text safe to print. A sequence split over two calls is harmless too: no escape character survives. */
export function plainText(text: string): string {
  return stripVTControlCharacters(text).replace(CONTROLS, "");
}
