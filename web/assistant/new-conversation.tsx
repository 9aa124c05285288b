import { type FormEvent, type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { engineNameSchema, type SessionInfo } from "../../src/contracts/sessions.ts";
import { useAction, useCommand } from "../api/queries.ts";
import { ModelSelect } from "../settings/model-select.tsx";
import { Button, Card, ErrorNote, Field, Input, Section, Select } from "../ui/index.ts";

const FIRST = "It lasts from day to day, keeps notes, runs tasks on a schedule, and hands work to other sessions.";
const NEXT = "The present one is archived. The memory, schedule and channels stay.";

export function NewConversation({ session }: { session: SessionInfo | null }): ReactNode {
  const [, navigate] = useLocation();
  const { data: models } = useCommand("models:list", {});
  const begin = useAction("assistant:newConversation", { refreshes: ["assistant:get"], inlineError: true });
  const [model, setModel] = useState<string>();
  const [engine, setEngine] = useState<string>(session?.engine ?? "");
  const [cwd, setCwd] = useState(session?.cwd ?? "");
  const groups = (models?.providers ?? []).map(({ name, models }) => ({
    name,
    options: models.map(({ reference }) => ({ value: reference, label: reference })),
  }));
  function submit(event: FormEvent): void {
    event.preventDefault();
    const input = {
      model: model?.trim() || undefined,
      engine: engineNameSchema.safeParse(engine).data,
      cwd: cwd.trim() || undefined,
    };
    begin.mutate(input, { onSuccess: () => navigate("/assistant") });
  }
  return (
    <Section title={session ? "New conversation" : "Start your assistant"} description={session ? NEXT : FIRST}>
      <Card>
        <form onSubmit={submit} className="grid grid-cols-1 gap-4 p-4 sm:grid-cols-2">
          <Field label="Model">
            <ModelSelect
              groups={groups}
              placeholder="provider/model"
              value={model ?? session?.model ?? models?.defaultModel ?? ""}
              onChange={setModel}
            />
          </Field>
          <Field label="Engine">
            <Select value={engine} onChange={({ target }) => setEngine(target.value)}>
              {!session && <option value="">Whichever fits the model</option>}
              <option value="claude-sdk">Claude Agent SDK</option>
              <option value="light">Light</option>
            </Select>
          </Field>
          <Field label="Folder" hint="It asks before it starts a session anywhere else." className="col-span-full">
            <Input
              placeholder="~/roundhouse-assistant"
              spellCheck={false}
              value={cwd}
              onChange={({ target }) => setCwd(target.value)}
            />
          </Field>
          <ErrorNote error={begin.error} className="col-span-full" />
          <Button
            type="submit"
            variant={session ? "secondary" : "primary"}
            busy={begin.isPending}
            className="col-span-full justify-self-end"
          >
            {session ? "Start a new conversation" : "Start"}
          </Button>
        </form>
      </Card>
    </Section>
  );
}
