import { useMemo } from "react";
import type { EngineName } from "../../../src/contracts/sessions.ts";
import { useCommand } from "../../api/queries.ts";
import { baseName } from "../../ui/index.ts";
import type { Option } from "../../ui/listbox.tsx";

const MAX_OPTIONS = 40;

export interface Project {
  cwd: string;
  model: string;
  engine: EngineName;
}

/** Those whose name starts with the query, then those that hold it anywhere. */
function best<Item>(items: Item[], query: string, textOf: (item: Item) => string): Item[] {
  const wanted = query.toLowerCase();
  const found = items.filter((item) => textOf(item).toLowerCase().includes(wanted));
  const starts = (item: Item): boolean => baseName(textOf(item)).toLowerCase().startsWith(wanted);
  return [...found.filter(starts), ...found.filter((item) => !starts(item))].slice(0, MAX_OPTIONS);
}

/** What could finish the `/command` or `@file` that `typed` ends with, and where that word starts. */
export function useCompletions(typed: string, { cwd, model, engine }: Project): { options: Option[]; start: number } {
  const command = /^\/(\S*)$/.exec(typed)?.[1];
  const file = /(?:^|\s)@(\S*)$/.exec(typed.slice(-300))?.[1];
  const { data: offered } = useCommand(
    "project:listSlashCommands",
    { cwd, model, engine },
    { enabled: command !== undefined, staleTime: 60_000 },
  );
  const { data: listed } = useCommand("project:listFiles", { cwd }, { enabled: file !== undefined, staleTime: 5000 });

  const options = useMemo((): Option[] => {
    if (command !== undefined) {
      return best(offered?.commands ?? [], command, ({ name }) => name).map(({ name, description, argumentHint }) => ({
        value: `/${name}`,
        label: `/${name}`,
        detail: [description, argumentHint].join(" "),
      }));
    }
    if (file === undefined) return [];
    return best(listed?.files ?? [], file, (path) => path).map((path) => ({
      value: /\s/.test(path) ? `@"${path}"` : `@${path}`,
      label: baseName(path),
      detail: path.slice(0, -baseName(path).length),
    }));
  }, [command, file, offered, listed]);
  return { options, start: typed.length - (command ?? file ?? "").length - 1 };
}
