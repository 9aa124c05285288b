/** What a terminal would obey, hide, or show as an ordinary space. */
const UNSEEN = /(?![ \t\n])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/**
 * Untrusted text that a person is asked to approve. Nothing is dropped, as `plainText` would: a shell also runs what
 * lies inside a control sequence. Padding is counted, so that it cannot push the start of a command out of sight.
 */
export function exactText(text: string): string {
  return text
    .replace(UNSEEN, (character) => `⟨U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`)
    .replace(/[ \t]{60,}/g, (run) => ` ⟨${run.length} blanks⟩ `)
    .replace(/\n(?:[ \t]*\n){4,}/g, (run) => `\n⟨${run.split("\n").length - 2} blank lines⟩\n`);
}

/** For a place where a new line could pass for a line of the prompt itself. */
export function exactLine(text: string): string {
  return exactText(text).replaceAll("\n", "⟨newline⟩");
}

/** Its first `limit` characters on one line, for a glance. */
export function glimpse(text: string, limit: number): string {
  const line = text.replace(/\s+/g, " ").trim();
  const start = [...line.slice(0, limit * 2)].slice(0, limit).join("");
  return exactText(start) + (start.length < line.length ? "…" : "");
}
