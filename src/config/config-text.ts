import { findNodeAtLocation, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { RoundhouseError } from "../contracts/errors.ts";

const SYNTAX_PROBLEMS: Record<string, string> = {
  InvalidSymbol: "names and text need straight double quotes, and numbers are plain digits",
  InvalidNumberFormat: "this is not a number",
  PropertyNameExpected: "expected a field name in double quotes",
  ValueExpected: "expected a value",
  ColonExpected: "expected a colon",
  CommaExpected: "a comma is missing before this",
  CloseBraceExpected: "a closing } is missing",
  CloseBracketExpected: "a closing ] is missing",
  EndOfFileExpected: "there is more text after the closing }",
  UnexpectedEndOfComment: "this comment is not closed",
  UnexpectedEndOfString: "the closing quote is missing",
  InvalidEscapeCharacter: "write each backslash twice (\\\\), or use forward slashes",
  InvalidUnicode: "write each backslash twice (\\\\), or use forward slashes",
  InvalidCharacter: "text in quotes cannot hold a tab or another control character",
};

/** Causes that the first bad character gives away. */
const TELLTALES: readonly [RegExp, string][] = [
  [/^[“”„‘’«»]/, 'this is a curly (smart) quote: use straight quotes (")'],
  [/^'/, 'use double quotes ("), not single ones'],
  [/^``/, "this is a Markdown fence: remove the lines of backticks"],
  [/^#/, "a comment starts with //, not #"],
  [/^.?\0/s, "the file looks like UTF-16: save it as UTF-8"],
  [/^[^\S \t\r\n]|^\p{Cf}/u, "there is an invisible character here, such as a non-breaking space: type the line again"],
];

/** A config file's JSON with comments, which knows the line of each field. Its errors never quote a value. */
export class ConfigText {
  readonly value: unknown;
  readonly #file: string | undefined;
  readonly #text: string;
  readonly #tree: Node | undefined;

  /** `file` is undefined for text that was pasted. */
  constructor(file: string | undefined, text: string) {
    this.#file = file;
    this.#text = text.replace(/^\uFEFF/, "");
    try {
      const errors: ParseError[] = [];
      this.#tree = parseTree(this.#text, errors, { allowTrailingComma: true, allowEmptyContent: true });
      if (errors[0]) throw this.#syntaxError(errors[0]);
      this.value = this.#tree ? this.#valueOf(this.#tree) : {};
    } catch (error) {
      if (error instanceof RangeError)
        throw new RoundhouseError("invalid_config", `${file ?? "The text"} is nested too deeply`);
      throw error;
    }
  }

  /** It holds nothing but white space and comments. */
  get isBlank(): boolean {
    return this.#tree === undefined;
  }

  /** `file:line` of a field, or of the nearest thing around it that is written. */
  locate(path: readonly (string | number)[]): string {
    const node = this.#tree && findNodeAtLocation(this.#tree, [...path]);
    if (!node && path.length > 0) return this.locate(path.slice(0, -1));
    return this.#place((node?.parent?.type === "property" ? node.parent : node)?.offset ?? 0);
  }

  #place(offset: number): string {
    const line = this.#text.slice(0, offset).split(/\r\n?|\n/).length;
    return this.#file === undefined ? `line ${line}` : `${this.#file}:${line}`;
  }

  #syntaxError({ error, offset }: ParseError): RoundhouseError {
    const telltale = TELLTALES.find(([pattern]) => pattern.test(this.#text.slice(offset, offset + 2)));
    const problem = telltale?.[1] ?? SYNTAX_PROBLEMS[printParseErrorCode(error)] ?? "this is not JSON";
    return new RoundhouseError("invalid_config", `${this.#place(offset)}: ${problem}`);
  }

  #valueOf(node: Node): unknown {
    const children = node.children ?? [];
    if (node.type === "array") return children.map((child) => this.#valueOf(child));
    if (node.type !== "object") return node.value;
    const fields = new Map<string, unknown>();
    for (const { children: [name, value] = [] } of children) {
      if (!name || !value) continue;
      if (fields.has(name.value)) {
        throw new RoundhouseError("invalid_config", `${this.#place(name.offset)}: "${name.value}" is written twice`, {
          remedy: "Merge the two, or remove one.",
        });
      }
      fields.set(name.value, this.#valueOf(value));
    }
    return Object.fromEntries(fields);
  }
}
