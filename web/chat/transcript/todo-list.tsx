import { Circle, CircleCheck, CircleDot, ListChecks } from "lucide-react";
import type { ReactNode } from "react";
import { type Todo, todosSchema } from "../../../src/contracts/overview.ts";
import { cn } from "../../ui/index.ts";
import { Disclosure, Scroller } from "../../ui/text-boxes.tsx";

const MARKS = {
  pending: <Circle role="img" aria-label="To do" className="mt-0.5 text-muted" />,
  in_progress: <CircleDot role="img" aria-label="Under way" className="mt-0.5 text-accent" />,
  completed: <CircleCheck role="img" aria-label="Done" className="mt-0.5 text-muted" />,
};

export function todosIn(input: Record<string, unknown> | undefined): Todo[] {
  return todosSchema.safeParse(input?.todos).data ?? [];
}

export function TodoList({ todos }: { todos: Todo[] }): ReactNode {
  return (
    <ul className="space-y-1 pb-2">
      {todos.map(({ content, status }) => (
        <li
          key={content}
          dir="auto"
          className={cn("wrap-anywhere flex gap-2", status === "completed" && "text-muted line-through")}
        >
          {MARKS[status]}
          {content}
        </li>
      ))}
    </ul>
  );
}

/** The main agent's latest list, for as long as something on it is open. */
export function CurrentTodos({ todos }: { todos: Todo[] }): ReactNode {
  const open = todos.filter(({ status }) => status !== "completed");
  const current = open.find(({ status }) => status === "in_progress") ?? open[0];
  if (!current) return null;
  return (
    <section aria-label="To-do list" className="shrink-0 rounded-lg border bg-well px-3 py-0.5">
      <Disclosure
        summary={
          <>
            <ListChecks />
            <span className="shrink-0 tabular-nums">
              {todos.length - open.length} of {todos.length} done
            </span>
            <span dir="auto" className="truncate text-ink">
              {current.content}
            </span>
          </>
        }
      >
        <Scroller className="max-h-44">
          <TodoList todos={todos} />
        </Scroller>
      </Disclosure>
    </section>
  );
}
