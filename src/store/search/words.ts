import { RoundhouseError } from "../../contracts/errors.ts";

export interface Word {
  /** Without case or accents. Only letters, digits, marks and emoji, so it is never search syntax. */
  text: string;
  /** Where a word of a query may stand in a word of the text. */
  match: "whole" | "start" | "anywhere";
}

/** Scripts that put no space between words, or (Korean) none before their particles. */
const UNSPACED = String.raw`[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}\p{sc=Tibetan}]`;
const LETTER = String.raw`[\p{L}\p{N}]\p{M}*`;
const WORDS = new RegExp(
  String.raw`((?:(?=${UNSPACED})${LETTER})+)|(?:(?!${UNSPACED})${LETTER})+|\p{Extended_Pictographic}`,
  "gu",
);
/** Accents, and the vowel points of Hebrew and Arabic, which people leave out when they search. */
const OPTIONAL_MARKS = /[\u0300-\u036f]|[\u0591-\u05c7]|[\u064b-\u065f]|\p{Variation_Selector}/gu;
const NOT_IN_WORDS = /[^\p{L}\p{N}\p{M}\p{Extended_Pictographic}]/gu;

const SHORTEST_PREFIX = 3;
const LONGEST_QUERY = 1000;
// Postgres holds at most 1 MB of terms for a row.
const TERM_LENGTH = 40;
const TERM_BYTES = 900_000;

export function* wordsOf(text: string): Generator<Word & { index: number }> {
  for (const { 0: written, 1: unspaced, index } of text.matchAll(WORDS)) {
    const folded = fold(written);
    if (folded === "") continue;
    yield { text: folded, index, match: unspaced ? "anywhere" : folded.length < SHORTEST_PREFIX ? "whole" : "start" };
  }
}

export function parseQuery(query: string): Word[] {
  if (query.length <= LONGEST_QUERY) return [...wordsOf(query)];
  throw new RoundhouseError("too_large", `A search may have at most ${LONGEST_QUERY} characters.`, {
    remedy: "Search for a few of its words.",
  });
}

/** Text without spaces is indexed by its characters and their pairs, which needs no dictionary. */
export function indexTerms(text: string): string[] {
  const terms = new Set<string>();
  for (const word of wordsOf(text)) {
    if (word.match !== "anywhere") terms.add(shorten(word.text));
    else for (const term of [...word.text, ...pairsOf(word.text)]) terms.add(term);
  }
  let bytes = 0;
  return [...terms].filter((term) => {
    bytes += Buffer.byteLength(term) + 1;
    return bytes <= TERM_BYTES;
  });
}

/** The terms that an event must have in the index to hold these words. */
export function queryTerms(words: Word[]): Word[] {
  return words.flatMap(({ text, match }): Word[] => {
    if (match !== "anywhere") return [{ text: shorten(text), match }];
    const pairs = pairsOf(text);
    return (pairs.length > 0 ? pairs : [text]).map((term) => ({ text: term, match: "whole" }));
  });
}

function fold(word: string): string {
  if (/^\w+$/.test(word)) return word.toLowerCase();
  // By way of upper case, "ß" meets "ss" and "ı" meets "i".
  const caseless = word.normalize("NFKD").toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ");
  return caseless.replace(OPTIONAL_MARKS, "").replace(NOT_IN_WORDS, "").normalize("NFC");
}

function shorten(word: string): string {
  return word.length <= TERM_LENGTH ? word : [...word].slice(0, TERM_LENGTH).join("");
}

function pairsOf(run: string): string[] {
  const characters = [...run];
  return characters.slice(1).map((character, index) => characters[index] + character);
}
