import { memo, type ReactNode } from "react";
import ReactMarkdown, { type Components, type Options } from "react-markdown";
import remarkCjkFriendly from "remark-cjk-friendly/parseOnly";
import remarkGfm from "remark-gfm";
import remend from "remend";
import { CodeBlock } from "./code-block.tsx";
import { Scroller, Verbatim } from "./text-boxes.tsx";

/** Parsing some texts takes time that grows with the square of their length. */
const MAX_PARSED_CHARACTERS = 100_000;

function Outside({ href, children }: { href: unknown; children: ReactNode }): ReactNode {
  if (typeof href !== "string" || !/^(https?:\/\/|mailto:)/i.test(href)) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

/** Each outermost block takes the direction of its own words. */
function directBlocks(): (tree: { children: { properties?: Record<string, unknown> }[] }) => void {
  return ({ children }) => {
    for (const { properties } of children) if (properties) properties.dir = "auto";
  };
}

// CommonMark sees no emphasis beside the punctuation of Chinese, Japanese and Korean, where there are no spaces.
const SYNTAX: Options["remarkPlugins"] = [[remarkGfm, { singleTilde: false }], remarkCjkFriendly];

const COMPONENTS: Components = {
  a: ({ href, children }) => <Outside href={href}>{children}</Outside>,
  // Loading an image would send its address, and whatever a model was led to put in it, to its host.
  img: ({ src, alt }) => <Outside href={src}>[Image{alt && `: ${alt}`}]</Outside>,
  // The page has its own first-level heading.
  h1: "h2",
  code: ({ children }) => <code dir="ltr">{children}</code>,
  input: ({ checked }) => <input type="checkbox" checked={checked} disabled aria-label={checked ? "Done" : "To do"} />,
  table: ({ children }) => (
    <Scroller dir="auto">
      <table>{children}</table>
    </Scroller>
  ),
  pre: ({ node }) => {
    const element = node?.children[0];
    if (element?.type !== "element") return null;
    const code = element.children.map((child) => (child.type === "text" ? child.value : "")).join("");
    return (
      <CodeBlock
        code={code.replace(/\n$/, "")}
        language={/language-(\S+)/.exec(`${element.properties.className}`)?.[1]}
      />
    );
  },
};

const Blocks = memo(({ text }: { text: string }) =>
  text.length > MAX_PARSED_CHARACTERS ? (
    <Verbatim>{text}</Verbatim>
  ) : (
    <ReactMarkdown remarkPlugins={SYNTAX} rehypePlugins={[directBlocks]} components={COMPONENTS}>
      {text}
    </ReactMarkdown>
  ),
);

/** Cut at blank lines outside code, so that as the text grows only its last part is parsed again. */
function partsOf(text: string): { start: number; text: string }[] {
  const starts = [0];
  let fence: string | undefined;
  for (const { 0: found, 1: marks, index } of text.matchAll(/^ *(```+|~~~+)|\n\n(?=\S)/gm)) {
    if (!marks && !fence) starts.push(index + found.length);
    else if (marks && !fence) fence = marks;
    else if (marks && fence && marks.startsWith(fence)) fence = undefined;
  }
  return starts.map((start, index) => ({ start, text: text.slice(start, starts[index + 1]) }));
}

/** Text from a model or a file. HTML in it stays text, and it loads nothing. */
export function Markdown({ text, streaming }: { text: string; streaming?: boolean }): ReactNode {
  const parts = streaming ? partsOf(text) : [{ start: 0, text }];
  return (
    <div className="prose">
      {parts.map((part) => (
        <Blocks key={part.start} text={streaming && part === parts.at(-1) ? remend(part.text) : part.text} />
      ))}
    </div>
  );
}
