import { type ReactNode, useRef } from "react";
import { useLocation } from "wouter";
import { RoundhouseError } from "../../../src/client/index.ts";
import { useAction, useCommand } from "../../api/queries.ts";
import { Button, baseName, Dialog, ErrorNote, Field, formatTime, Loading, Switch, toastError } from "../../ui/index.ts";
import { sessionPath, titleOf } from "../sessions.ts";

/** The server's limit on a request, less room for escaping. */
const MAX_FILE_MB = 50;

async function textOf(file: File): Promise<string> {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new RoundhouseError("invalid_input", `${file.name} is not UTF-8 text`, {
      remedy: "Save it again with the encoding UTF-8.",
    });
  }
}

export function ImportDialog({ folder, onClose }: { folder: string; onClose(): void }): ReactNode {
  const [, navigate] = useLocation();
  const picker = useRef<HTMLInputElement>(null);
  const moved = useRef(false);
  const { data, error } = useCommand("agent:listClaudeCodeSessions", {});
  const fromFile = useAction("agent:importSession", { inlineError: true });
  const fromClaude = useAction("agent:importClaudeCodeSession", { inlineError: true });
  const then = { onSuccess: ({ sessionId }: { sessionId: string }) => navigate(sessionPath(sessionId)) };
  const cwd = (): string | undefined => (moved.current ? folder : undefined);

  async function importFile(file: File): Promise<void> {
    if (file.size > MAX_FILE_MB * 2 ** 20) {
      throw new RoundhouseError("too_large", `${file.name} is over ${MAX_FILE_MB} MB`, {
        remedy: "If it is one of your Claude Code sessions, choose it from the list, which takes any size.",
      });
    }
    fromClaude.reset();
    fromFile.mutate({ text: await textOf(file), cwd: cwd() }, then);
  }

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
          if (file) importFile(file).catch(toastError);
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
