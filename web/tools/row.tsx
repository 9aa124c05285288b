import type { ReactNode } from "react";
import { Badge, plural, type Tone } from "../ui/index.ts";

interface RowProps {
  name: string;
  status: [Tone, string];
  detail: ReactNode;
  problem?: string;
  actions?: ReactNode;
  children?: ReactNode;
}

/** A server, a plugin or a toolkit. */
export function Row({ name, status: [tone, label], detail, problem, actions, children }: RowProps): ReactNode {
  return (
    <article aria-label={name} className="flex flex-col gap-1.5 p-3">
      <div className="flex items-center gap-2">
        <h3 className="wrap-anywhere min-w-0 font-medium">{name}</h3>
        <Badge tone={tone}>{label}</Badge>
        <div className="ml-auto flex shrink-0 items-center gap-2">{actions}</div>
      </div>
      {detail && <p className="wrap-anywhere text-muted">{detail}</p>}
      {problem && (
        <p className="wrap-anywhere whitespace-pre-wrap rounded-md bg-danger-soft px-2.5 py-1.5 text-xs">{problem}</p>
      )}
      {children}
    </article>
  );
}

interface ToolListProps {
  noun: string;
  tools: { name: string; description: string; needsPermission?: boolean }[];
}

export function ToolList({ noun, tools }: ToolListProps): ReactNode {
  if (tools.length === 0) return null;
  return (
    <details>
      <summary className="w-fit cursor-pointer text-muted text-xs hover:text-ink">{plural(tools.length, noun)}</summary>
      <dl className="mt-2 grid gap-x-4 text-xs sm:grid-cols-[fit-content(45%)_1fr] sm:gap-y-1.5">
        {tools.map(({ name, description, needsPermission }) => (
          <div key={name} className="contents">
            <dt className="wrap-anywhere font-mono">{name}</dt>
            <dd className="wrap-anywhere line-clamp-3 text-muted max-sm:mb-2">
              {description} {needsPermission && <span className="text-warning">Asks first.</span>}
            </dd>
          </div>
        ))}
      </dl>
    </details>
  );
}
