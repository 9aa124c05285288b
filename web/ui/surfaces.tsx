import { CircleAlert, type LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { inApp } from "../../src/contracts/app-wording.ts";
import { errorInfoSchema } from "../../src/contracts/error-info.ts";
import { toErrorInfo } from "../../src/contracts/errors.ts";
import { Spinner } from "./button.tsx";
import { cn } from "./cn.ts";

export function Card({ className, ...props }: ComponentProps<"div">): ReactNode {
  return <div className={cn("rounded-lg border bg-raised shadow-card", className)} {...props} />;
}

const TONES = {
  neutral: "bg-subtle text-muted",
  accent: "bg-accent-soft text-accent",
  success: "bg-success-soft text-success",
  warning: "bg-warning-soft text-warning",
  danger: "bg-danger-soft text-danger",
};
export type Tone = keyof typeof TONES;

export function Badge({ tone = "neutral", className, ...props }: ComponentProps<"span"> & { tone?: Tone }): ReactNode {
  return (
    <span
      className={cn(
        "inline-flex h-5 shrink-0 items-center gap-1 whitespace-nowrap rounded px-1.5 font-medium text-xs tabular-nums [&_.lucide]:size-3",
        TONES[tone],
        className,
      )}
      {...props}
    />
  );
}

export function Code({ className, ...props }: ComponentProps<"code">): ReactNode {
  return <code className={cn("wrap-anywhere rounded bg-ink/5 px-1 py-px text-[0.92em]", className)} {...props} />;
}

interface EmptyStateProps {
  icon: LucideIcon;
  title: string;
  description?: ReactNode;
  /** What to do about it. */
  children?: ReactNode;
}

export function EmptyState({ icon: Icon, title, description, children }: EmptyStateProps): ReactNode {
  return (
    <div className="m-auto flex max-w-sm flex-col items-center px-4 py-14 text-center">
      <span className="mb-3 grid size-10 place-items-center rounded-xl border bg-panel text-muted">
        <Icon className="size-5" />
      </span>
      <h2 className="font-medium text-base">{title}</h2>
      {description && <p className="mt-1 text-muted">{description}</p>}
      {children && <div className="mt-4 flex gap-2">{children}</div>}
    </div>
  );
}

export function Loading(): ReactNode {
  return (
    <div role="status" aria-label="Loading" className="m-auto grid place-items-center p-10 text-muted">
      <Spinner />
    </div>
  );
}

/** A message whose `commands` are set as code. Nothing else in it is markup. */
export function Sentence({ text }: { text: string }): ReactNode {
  let offset = 0;
  return text.split(/`([^`\n]+)`/).map((part, index) => {
    offset += part.length + 1;
    return index % 2 ? <Code key={offset}>{part}</Code> : part;
  });
}

/** What went wrong and what to do next, from a thrown error or an `ErrorInfo`. Nothing when there is no error. */
export function ErrorNote({
  error,
  className,
  children,
}: {
  error: unknown;
  className?: string;
  children?: ReactNode;
}): ReactNode {
  if (!error) return null;
  const info = (error instanceof Error ? undefined : errorInfoSchema.safeParse(error).data) ?? toErrorInfo(error);
  const { message, remedy } = inApp(info);
  return (
    <div role="alert" className={cn("flex gap-2.5 rounded-lg border border-danger/25 bg-danger-soft p-3", className)}>
      <CircleAlert className="mt-0.5 text-danger" />
      <div className="wrap-anywhere min-w-0 flex-1 whitespace-pre-wrap">
        <p className="font-medium">
          <Sentence text={message} />
        </p>
        {remedy && (
          <p className="mt-0.5">
            <Sentence text={remedy} />
          </p>
        )}
        {children && <div className="mt-2.5 flex flex-wrap gap-2">{children}</div>}
      </div>
    </div>
  );
}
