import { Check, ChevronRight, Copy } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";
import { exactLine } from "../../src/contracts/exact-text.ts";
import { IconButton } from "./button.tsx";
import { cn } from "./cn.ts";
import { toastError } from "./toast.tsx";

/** A box that the keyboard can scroll. */
export function Scroller({ className, ...props }: ComponentProps<"div">): ReactNode {
  // biome-ignore lint/a11y/noNoninteractiveTabindex: Safari scrolls only what has the focus.
  return <div tabIndex={0} className={cn("relative overflow-auto -outline-offset-2", className)} {...props} />;
}

/** Text exactly as it is, wrapped. */
export function Verbatim({ className, children }: { className?: string; children: ReactNode }): ReactNode {
  return (
    <Scroller className={cn("max-h-72 px-3 py-2", className)}>
      <pre className="wrap-anywhere whitespace-pre-wrap text-xs leading-5">{children}</pre>
    </Scroller>
  );
}

/** One line that gives up its start when it is too long, since the end names the file. */
export function Path({ path }: { path: string }): ReactNode {
  return (
    <span dir="rtl" title={path} className="truncate font-mono text-ink text-xs">
      <bdi dir="ltr">{exactLine(path)}</bdi>
    </span>
  );
}

export function CopyButton({ text, label, className }: { text: string; label: string; className?: string }): ReactNode {
  const [copied, setCopied] = useState(false);
  return (
    <IconButton
      icon={copied ? Check : Copy}
      label={copied ? "Copied" : label}
      size="sm"
      className={className}
      onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(true), toastError)}
      onBlur={() => setCopied(false)}
      onPointerLeave={() => setCopied(false)}
    />
  );
}

interface DisclosureProps {
  summary: ReactNode;
  /** Holds until the user opens or closes it. */
  openByDefault?: boolean;
  /** Shown while it is closed. */
  preview?: ReactNode;
  className?: string;
  children: ReactNode;
}

/** A quiet row that unfolds. What is folded is not rendered. */
export function Disclosure({
  summary,
  openByDefault = false,
  preview,
  className,
  children,
}: DisclosureProps): ReactNode {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? openByDefault;
  return (
    <div className={cn("min-w-0", className)}>
      <button
        type="button"
        aria-expanded={open}
        onClick={() => setChosen(!open)}
        className="flex h-7 max-w-full items-center gap-2 rounded-md text-left text-muted hover:text-ink"
      >
        {summary}
        <ChevronRight className={cn("-ml-1 size-3.5 opacity-60", open && "rotate-90")} />
      </button>
      {open ? children : preview}
    </div>
  );
}
