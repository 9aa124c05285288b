/** What `shownText` uses of a page's nodes. */
export interface PageNode {
  nodeType: number;
  localName?: string;
  type?: string;
  value?: unknown;
  innerText?: string;
  textContent: string;
  childNodes: Iterable<PageNode>;
  shadowRoot?: PageNode | null;
  ownerDocument: { defaultView: { getComputedStyle(node: PageNode): { display: string; visibility: string } } };
  assignedNodes?(options: { flatten: boolean }): PageNode[];
  querySelectorAll(selector: string): Iterable<PageNode>;
  getClientRects(): { length: number };
}

/** Runs in the page. `innerText` alone passes over shadow roots and fields, and gives a hidden frame's source. */
export function shownText(root: PageNode): string {
  const ELEMENT = 1;
  const TEXT = 3;
  const isComposed = (node: PageNode): boolean => Boolean(node.shadowRoot ?? node.assignedNodes);
  const joined = (texts: string[]): string => texts.join("").replace(/\n{3,}/g, "\n\n");
  function read(node: PageNode): string {
    if (node.nodeType !== ELEMENT) return node.nodeType === TEXT ? node.textContent.replace(/\s+/g, " ") : "";
    const { display, visibility } = node.ownerDocument.defaultView.getComputedStyle(node);
    if (display === "none" || visibility === "hidden") return "";
    const children = node.assignedNodes?.({ flatten: true }) ?? [...(node.shadowRoot ?? node).childNodes];
    const composed = isComposed(node) || [...node.querySelectorAll("*")].some(isComposed);
    // biome-ignore lint/performance/useDomNodeTextContent: the rendered text is what is wanted.
    const text = composed ? joined(children.map(read)) : (node.innerText ?? node.textContent);
    return /^(inline|contents)/.test(display) && node.localName !== "br" ? text : `\n${text}\n`;
  }
  if (root.localName === "html" && root.getClientRects().length === 0) return "";
  if (root.localName === "input" || root.localName === "textarea") {
    return root.type === "password" ? "[hidden]" : String(root.value);
  }
  return read(root).replace(/^\n+/, "").trimEnd();
}
