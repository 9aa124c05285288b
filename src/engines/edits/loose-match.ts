/** From the first to just past the last character of a match that is not white space. */
export interface Span {
  start: number;
  end: number;
}

/** Text that is found more often than this names no place. */
const MOST_CANDIDATES = 100;
const TWO_WORD_CHARACTERS = /^[\p{L}\p{N}_]{2}$/u;

/** Where `target` stands in `text` if white space is ignored. A match never starts or ends inside a word. */
export function looseMatches(text: string, target: string): Span[] {
  const needle = target.replace(/\s+/g, "");
  const haystack = text.replace(/\s+/g, "");
  const starts: number[] = [];
  for (let at = needle ? haystack.indexOf(needle) : -1; at >= 0; at = haystack.indexOf(needle, at + 1)) {
    if (starts.push(at) > MOST_CANDIDATES) return [];
  }
  const startOf = offsetsIn(text);
  const endOf = offsetsIn(text);
  const splitsWord = (at: number): boolean => at > 0 && TWO_WORD_CHARACTERS.test(text.slice(at - 1, at + 1));
  return starts
    .map((at) => ({ start: startOf(at), end: endOf(at + needle.length - 1) + 1 }))
    .filter(({ start, end }) => !splitsWord(start) && !splitsWord(end));
}

/** Takes rising positions in the text without its white space, and gives each one's position in `text`. */
function offsetsIn(text: string): (position: number) => number {
  const word = /\S+/g;
  let passed = 0;
  return (position) => {
    while (passed <= position) passed += (word.exec(text) as RegExpExecArray)[0].length;
    return word.lastIndex - (passed - position);
  };
}
