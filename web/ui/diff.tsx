import { useMemo, useState } from "react";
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
  return lines;
}

const SIGN_LOOKS: Record<string, string> = { "+": "bg-success-soft", "-": "bg-danger-soft", "": "bg-well text-muted" };

/** A unified diff. */
export function Diff({ diff, className }: { diff: string; className?: string }) {
  const lines = useMemo(() => linesOf(diff), [diff]);
  const [shown, setShown] = useState(FIRST_LINES);
  return (
    <Scroller className={cn("max-h-72 font-mono text-xs leading-5", className)}>
      {lines.slice(0, shown).map(({ id, sign, number, text }) => (
        <div key={id} className={cn("flex", SIGN_LOOKS[sign])}>
          <span className="w-10 shrink-0 select-none pr-1 text-right text-muted">{number}</span>
          <span className={cn("w-5 shrink-0 select-none text-center", sign === "+" ? "text-success" : "text-danger")}>
            {sign}
          </span>
          <span className="wrap-anywhere min-w-0 whitespace-pre-wrap pr-3">{exactText(text)}</span>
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

export function LineCounts({ added, removed }: { added: number; removed: number }) {
  return (
    <span className="shrink-0 space-x-1 font-mono text-xs">
      {added > 0 && <span className="text-success">+{added}</span>}
      {removed > 0 && <span className="text-danger">−{removed}</span>}
    </span>
  );
}
