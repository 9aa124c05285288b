import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useRef } from "react";
import { useLocation } from "wouter";
import { importFile } from "../../api/client.ts";
import { useAction, useCommand } from "../../api/queries.ts";
import { Button, baseName, Dialog, ErrorNote, Field, formatTime, Loading, Switch } from "../../ui/index.ts";
import { sessionPath, titleOf } from "../sessions.ts";

export function ImportDialog({ folder, onClose }: { folder: string; onClose(): void }): ReactNode {
  const [, navigate] = useLocation();
  const picker = useRef<HTMLInputElement>(null);
  const moved = useRef(false);
  const { data, error } = useCommand("agent:listClaudeCodeSessions", {});
  const fromFile = useMutation({ mutationFn: (file: File) => importFile(file, { cwd: cwd() }) });
  const fromClaude = useAction("agent:importClaudeCodeSession", { inlineError: true });
  const then = { onSuccess: ({ sessionId }: { sessionId: string }) => navigate(sessionPath(sessionId)) };
  const cwd = (): string | undefined => (moved.current ? folder : undefined);

  return (
    <Dialog
      title="Import a session"
      description="It is copied. The original stays as it is."
      className="max-w-lg"
      onClose={onClose}
    >
      <input
        ref={picker}
        type="file"
        accept=".json,.jsonl"
        hidden
        onChange={({ target }) => {
          const file = target.files?.[0];
          target.value = "";
          fromClaude.reset();
          if (file) fromFile.mutate(file, then);
        }}
      />
      <Button busy={fromFile.isPending} onClick={() => picker.current?.click()}>
        Choose an export or a transcript…
      </Button>
      <Field inline label={`Continue it in ${baseName(folder)}`} hint="Otherwise it keeps the folder that it names.">
        <Switch
          onCheckedChange={(checked) => {
            moved.current = checked;
          }}
        />
      </Field>
      <ErrorNote error={fromClaude.error ?? fromFile.error ?? error} />
      <section className="border-t pt-4">
        <h3 className="pb-1 font-medium">From Claude Code</h3>
        {!data && !error && <Loading />}
        {data?.sessions.length === 0 && (
          <p className="text-muted">There are no Claude Code sessions on this machine.</p>
        )}
        <div className="-mx-2 max-h-64 overflow-y-auto">
          {data?.sessions.map((session) => (
            <button
              key={session.id}
              type="button"
              disabled={fromClaude.isPending}
              className="block w-full rounded-md px-2 py-1.5 text-left -outline-offset-2 hover:bg-subtle"
              onClick={() => fromClaude.mutate({ id: session.id, cwd: cwd() }, then)}
            >
              <span dir="auto" className="block truncate">
                {titleOf(session)}
              </span>
              <span className="block truncate text-muted text-xs">
                {formatTime(session.updatedAt)} · {session.cwd}
              </span>
            </button>
          ))}
        </div>
      </section>
    </Dialog>
  );
}
