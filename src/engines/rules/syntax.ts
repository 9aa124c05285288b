/** A permission rule in Claude Code's syntax: `Tool` or `Tool(specifier)`. */
export interface ParsedRule {
  text: string;
  tool: string;
  /** Undefined for a rule about the whole tool. */
  specifier: string | undefined;
}

/** One of Claude Code's tools, a server's, or a toolkit's function. */
const RULE = /^([A-Z*][\w*-]*|mcp__[^()]+?|[a-z\d-]+\.[\w*-]+)\s*(?:\((.*)\))?$/s;
const RENAMED = new Map([["Task", "Agent"]]);

/** Undefined for text that is no rule. */
export function parseRule(written: string): ParsedRule | undefined {
  const text = written.trim();
  const [, tool, inside = ""] = RULE.exec(text) ?? [];
  const specifier = inside.trim().replace(/\\([()])/g, "$1");
  return tool ? { text, tool, specifier: ["", "*"].includes(specifier) ? undefined : specifier } : undefined;
}

const partsOf = (pattern: string): string[] => pattern.split(/(?<!\\)\*/).map((part) => part.replaceAll("\\*", "*"));

/** `*` stands for any text, and `\*` for a star. No regular expression, which a project's rule could make backtrack. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = "", ...rest] = partsOf(pattern);
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

/** A rule names a tool, a whole server, or with `*` several tools. */
export function namesTool(named: string, toolName: string): boolean {
  if (named.startsWith("mcp__") && toolName.startsWith(`${named}__`)) return true;
  return matchesWildcard(RENAMED.get(named) ?? named, RENAMED.get(toolName) ?? toolName);
}

/** Whether a shell rule's specifier fits one simple command. `npm test *` and `npm test:*` also fit `npm test`. */
export function matchesCommand(specifier: string, command: string): boolean {
  const pattern = specifier.replace(/:\*$/, " *").replace(/[^\S\n]+/g, " ");
  const isPrefix = pattern.endsWith(" *") && partsOf(pattern).length === 2;
  return matchesWildcard(pattern, command) || (isPrefix && matchesWildcard(pattern.slice(0, -2), command));
}
