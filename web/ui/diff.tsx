import { type ReactNode, useMemo, useState } from "react";
import { exactText } from "../../src/contracts/exact-text.ts";
import { Button } from "./button.tsx";
import { cn } from "./cn.ts";
import { Scroller } from "./text-boxes.tsx";

const FIRST_LINES = 300;

interface Line {
  id: number;
  sign: string;
  number?: number;
  text: string;
  /** The text of the line that it replaces, or is replaced by. */
  other?: string;
}

function linesOf(diff: string): Line[] {
  const lines: Line[] = [];
  let at: { old: number; new: number } | undefined;
  for (const [id, line] of diff.split(/\r?\n/).entries()) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const sign = line.charAt(0);
    if (hunk) {
      if (at) lines.push({ id, sign: "", text: "⋯" });
      at = { old: Number(hunk[1]), new: Number(hunk[2]) };
    } else if (at && /[ +-]/.test(sign)) {
      lines.push({ id, sign, number: sign === "-" ? at.old : at.new, text: line.slice(1) });
      if (sign !== "+") at.old++;
      if (sign !== "-") at.new++;
    }
  }
  pairUp(lines);
  return lines;
}

/** Where some lines give way to as many, each is taken for a new version of the one in its place. */
function pairUp(lines: Line[]): void {
  const signs = lines.map(({ sign }) => sign || " ").join("");
  for (const { 0: run, index } of signs.matchAll(/-+\+*/g)) {
    const count = run.indexOf("+");
    if (count * 2 !== run.length) continue;
    for (const [at, line] of lines.slice(index, index + run.length).entries())
      line.other = lines[index + ((at + count) % run.length)]?.text;
  }
}

const wordsOf = (text: string): string[] => exactText(text).match(/[\p{L}\p{N}\p{M}_]+|./gsu) ?? [];

/** Marks what lies between the words that both versions start and end with. */
function Words({ sign, text, other }: Omit<Line, "id">): ReactNode {
  if (other === undefined) return exactText(text);
  const [own, others] = [wordsOf(text), wordsOf(other)];
  const most = Math.min(own.length, others.length);
  let [head, tail] = [0, 0];
  while (head < most && own[head] === others[head]) head++;
  while (head + tail < most && own.at(-1 - tail) === others.at(-1 - tail)) tail++;
  const end = own.length - tail;
  return (
    <>
      {own.slice(0, head).join("")}
      <span className={cn("rounded-xs", sign === "+" ? "bg-success/20" : "bg-danger/20")}>
        {own.slice(head, end).join("")}
      </span>
      {own.slice(end).join("")}
    </>
  );
}

const SIGN_LOOKS: Record<string, string> = { "+": "bg-success-soft", "-": "bg-danger-soft", "": "bg-well text-muted" };

/** A unified diff. */
export function Diff({ diff, className }: { diff: string; className?: string }): ReactNode {
  const lines = useMemo(() => linesOf(diff), [diff]);
  const [shown, setShown] = useState(FIRST_LINES);
  return (
    <Scroller className={cn("max-h-72 font-mono text-xs leading-5", className)}>
      {lines.slice(0, shown).map(({ id, sign, number, text, other }) => (
        <div key={id} className={cn("flex", SIGN_LOOKS[sign])}>
          <span className="w-10 shrink-0 select-none pr-1 text-right text-muted">{number}</span>
          <span className={cn("w-5 shrink-0 select-none text-center", sign === "+" ? "text-success" : "text-danger")}>
            {sign}
          </span>
          <span className="wrap-anywhere min-w-0 whitespace-pre-wrap pr-3">
            <Words {...{ sign, text, other }} />
          </span>
        </div>
      ))}
      {lines.length === 0 && <p className="px-3 py-2 font-sans text-muted">No line changes.</p>}
      {lines.length > shown && (
        <Button size="sm" className="m-2 font-sans" onClick={() => setShown(lines.length)}>
          Show the other {lines.length - shown} lines
        </Button>
      )}
    </Scroller>
  );
}

export function LineCounts({ added, removed }: { added: number; removed: number }): ReactNode {
  return (
    <span className="shrink-0 space-x-1 font-mono text-xs">
      {added > 0 && <span className="text-success">+{added}</span>}
      {removed > 0 && <span className="text-danger">−{removed}</span>}
    </span>
  );
}
