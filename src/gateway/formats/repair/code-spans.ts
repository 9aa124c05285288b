const FENCE = /^[\s>]*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}|~{3,})(.*)/;

/** Follows Markdown as it is written, to tell whether what comes next is quoted. It reads only when asked. */
export class CodeSpans {
  #unread = "";
  #line = "";
  /** The marks that opened the code block that is still open. */
  #fence = "";

  push(text: string): void {
    this.#unread += text;
  }

  /** Inside a code block, inline code or a block quotation, or right after a quotation mark. */
  get quoting(): boolean {
    const lines = (this.#line + this.#unread).split("\n");
    this.#unread = "";
    this.#line = lines.pop() ?? "";
    for (const line of lines) this.#readLine(line);
    const line = this.#line;
    return (
      this.#fence !== "" || hasOpenSpan(line) || /^(\t| {4}|\s*>|\s*~~~)/.test(line) || /["'“‘]/.test(line.slice(-1))
    );
  }

  #readLine(line: string): void {
    const [, marks, info = ""] = FENCE.exec(line) ?? [];
    if (this.#fence !== "") {
      if (marks?.startsWith(this.#fence) && info.trim() === "") this.#fence = "";
    } else if (marks && !info.includes("`")) {
      this.#fence = marks;
    }
  }
}

/** Only on this line: a stray backtick further up must not hide a call, and code that does close ends in text. */
function hasOpenSpan(line: string): boolean {
  let open = "";
  for (const [marks] of line.matchAll(/`+/g)) open = open === "" ? marks : open === marks ? "" : open;
  return open !== "";
}
