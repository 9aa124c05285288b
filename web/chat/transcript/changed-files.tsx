import { Undo2 } from "lucide-react";
import { type ReactNode, useContext } from "react";
import { shortPath } from "../../../src/contracts/tool-calls.ts";
import { useAction, useCommand } from "../../api/queries.ts";
import { Diff, LineCounts } from "../../ui/diff.tsx";
import { Badge, Button, Card, ErrorNote, IconButton, plural } from "../../ui/index.ts";
import { Disclosure, Path } from "../../ui/text-boxes.tsx";
import type { Turn } from "./model.ts";
import { Scope } from "./scope.ts";

/** From the server, where the turn's start or a later undo may lie outside the part of the log that is loaded. */
function useFileEvents(turn: Turn): Pick<Turn, "changes" | "restored"> {
  const { sessionId, detached } = useContext(Scope);
  const enabled = turn.partial || (detached && turn.changes.length > 0);
  const { data } = useCommand("agent:getFileEvents", { sessionId, turnId: turn.turnId }, { enabled });
  if (!enabled) return turn;
  const events = data?.events ?? [];
  return {
    changes: events.filter((event) => event.type === "file_changed"),
    restored: events.flatMap((event) => (event.type === "files_restored" ? event.paths : [])),
  };
}

export function ChangedFiles({ turn }: { turn: Turn }): ReactNode {
  const { turnId } = turn;
  const { sessionId, cwd } = useContext(Scope);
  const { changes, restored } = useFileEvents(turn);
  const undo = useAction("agent:undoFiles", { inlineError: true });
  const paths = [...new Set(changes.map(({ path }) => path))];
  const left = paths.filter((path) => !restored.includes(path));
  if (paths.length === 0) return null;
  return (
    <Card role="group" aria-label="Changed files" className="my-2 overflow-hidden">
      <div className="flex min-h-9 items-center justify-between border-b bg-well pr-1 pl-3">
        <span className="font-medium">{plural(paths.length, "file")} changed</span>
        {left.length > 0 && (
          <Button
            variant="ghost"
            size="sm"
            busy={undo.isPending}
            onClick={() => undo.mutate({ sessionId, turnId, paths: left })}
          >
            <Undo2 /> Undo
          </Button>
        )}
      </div>
      {paths.map((path) => {
        const own = changes.filter((change) => change.path === path);
        const sum = (side: "added" | "removed"): number =>
          own.reduce((total, { lines }) => total + (lines?.[side] ?? 0), 0);
        const name = shortPath(path, cwd);
        return (
          <div key={path} className="flex items-start gap-2 py-0.5 pr-1 pl-3">
            <Disclosure
              className="flex-1"
              summary={
                <>
                  <Path path={name} />
                  <LineCounts added={sum("added")} removed={sum("removed")} />
                  {own[0]?.created && <Badge>New</Badge>}
                  {restored.includes(path) && <Badge>Undone</Badge>}
                </>
              }
            >
              {own.map(({ seq, diff }) =>
                diff ? (
                  <Diff key={seq} diff={diff} className="mr-2 mb-2 rounded-md border" />
                ) : (
                  <p key={seq} className="mb-2 text-muted">
                    This change is too large to show, or is not text.
                  </p>
                ),
              )}
            </Disclosure>
            {paths.length > 1 && left.includes(path) && (
              <IconButton
                icon={Undo2}
                label={`Undo ${name}`}
                size="sm"
                onClick={() => undo.mutate({ sessionId, turnId, paths: [path] })}
              />
            )}
          </div>
        );
      })}
      <ErrorNote error={undo.error} className="m-2" />
    </Card>
  );
}
