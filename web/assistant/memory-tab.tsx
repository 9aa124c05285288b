import { keepPreviousData } from "@tanstack/react-query";
import { Plus, Trash2 } from "lucide-react";
import { type FormEvent, type ReactNode, useState } from "react";
import type { Document } from "../../src/contracts/assistant.ts";
import { call } from "../api/client.ts";
import { useAction, useCommand } from "../api/queries.ts";
import { useRemembered } from "../api/remembered.ts";
import {
  Button,
  Card,
  Code,
  Confirm,
  ErrorNote,
  Field,
  FirstRows,
  formatTime,
  IconButton,
  Input,
  Section,
  Textarea,
  toastError,
} from "../ui/index.ts";
import { SaveProblem } from "./save-problem.tsx";

type Draft = Document & { name: string; isNew?: boolean };

export function MemoryTab({ memoryFolder }: { memoryFolder: string }): ReactNode {
  const [query, setQuery] = useState("");
  const [draft, setDraft] = useRemembered<Draft | null>("assistant.note", null);
  const [doomed, setDoomed] = useState<string>();
  const { data, error } = useCommand("memory:list", { query }, { placeholderData: keepPreviousData });
  const remove = useAction("memory:delete", { refreshes: ["memory:list"] });
  const open = (name: string) => call("memory:read", { name }).then((note) => setDraft({ ...note, name }), toastError);
  if (draft) return <Editor draft={draft} setDraft={setDraft} />;
  return (
    <Section
      title="Memory"
      description="Notes that the assistant searches when it needs them."
      actions={
        <Button onClick={() => setDraft({ name: "", text: "", version: "", isNew: true })}>
          <Plus /> New note
        </Button>
      }
    >
      <Input
        type="search"
        aria-label="Search the notes"
        placeholder="Search"
        value={query}
        onChange={({ target }) => setQuery(target.value)}
      />
      <ErrorNote error={error} />
      <Card className="divide-y empty:hidden">
        <FirstRows rows={data?.notes}>
          {({ name, excerpt, problem, updatedAt }) => (
            <div key={name} className="flex items-start gap-2 p-3">
              <button type="button" className="wrap-anywhere group min-w-0 flex-1 text-left" onClick={() => open(name)}>
                <span className="mr-2 font-medium group-hover:underline">{name}</span>
                <span className="text-muted text-xs">{formatTime(updatedAt)}</span>
                <span className={`block whitespace-pre-wrap ${problem ? "text-danger" : "text-muted"}`}>
                  {problem ?? excerpt}
                </span>
              </button>
              <IconButton icon={Trash2} size="sm" label={`Delete ${name}`} onClick={() => setDoomed(name)} />
            </div>
          )}
        </FirstRows>
        {data?.notes.length === 0 && (
          <p className="p-3 text-muted">
            {query ? "No note matches." : "No notes yet. Ask the assistant to remember something."}
          </p>
        )}
      </Card>
      <p className="text-muted text-xs">
        They are Markdown files in <Code>{memoryFolder}</Code>, for any editor.
      </p>
      {doomed !== undefined && (
        <Confirm
          title={`Delete "${doomed}"?`}
          description="Its file is removed."
          action="Delete"
          busy={remove.isPending}
          onConfirm={() => remove.mutate({ name: doomed }, { onSettled: () => setDoomed(undefined) })}
          onClose={() => setDoomed(undefined)}
        />
      )}
    </Section>
  );
}

function Editor({ draft, setDraft }: { draft: Draft; setDraft(draft: Draft | null): void }): ReactNode {
  const { name, text } = draft;
  const save = useAction("memory:write", { refreshes: ["memory:list", "memory:read"], inlineError: true });
  const saved = useCommand("memory:read", { name: save.variables?.name ?? name }, { enabled: save.isError });
  const onClose = (): void => setDraft(null);
  // The tab may have been left by the time of the answer, and a callback of `mutate` would go with it.
  const write = (version: string): void => void save.mutateAsync({ name, text, version }).then(onClose, () => {});
  function submit(event: FormEvent): void {
    event.preventDefault();
    write(draft.version);
  }
  return (
    <Section title={draft.isNew ? "New note" : draft.name}>
      <form onSubmit={submit} className="flex flex-col gap-4">
        {draft.isNew && (
          <Field label="Name">
            <Input
              autoFocus
              required
              value={draft.name}
              onChange={({ target }) => setDraft({ ...draft, name: target.value })}
            />
          </Field>
        )}
        <Field label="Text">
          <Textarea
            autoFocus={!draft.isNew}
            rows={16}
            className="font-mono"
            value={draft.text}
            onChange={({ target }) => setDraft({ ...draft, text: target.value })}
          />
        </Field>
        {!saved.isLoading && (
          <SaveProblem
            error={save.error}
            saved={saved.isError ? undefined : saved.data}
            version={draft.version}
            onReplace={write}
          />
        )}
        <div className="flex justify-end gap-2">
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" busy={save.isPending}>
            Save
          </Button>
        </div>
      </form>
    </Section>
  );
}
