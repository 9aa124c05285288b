import type { FormEvent, ReactNode } from "react";
import { Link } from "wouter";
import {
  type Document,
  MAX_PERSONA_CHARACTERS,
  type ProfileName,
  profileNameSchema,
} from "../../src/contracts/assistant.ts";
import type { SessionInfo } from "../../src/contracts/sessions.ts";
import { useAction, useCommand } from "../api/queries.ts";
import { useRemembered } from "../api/remembered.ts";
import { Button, Card, ErrorNote, Field, plural, Section, Select, Switch, Textarea, toast } from "../ui/index.ts";
import { NewConversation } from "./new-conversation.tsx";
import { SaveProblem } from "./save-problem.tsx";

const PROFILES: Record<ProfileName, string> = {
  minimal: "The shortest prompt, with files, the shell and memory. It starts no sessions and schedules nothing.",
  coding: "The engine's own coding prompt and all its tools. It delegates only work in other projects.",
  assistant: "Does small jobs itself, and hands long ones to other sessions.",
  orchestrator: "Reads, splits the work, and leads other sessions. It has no tool that writes or runs a command.",
};

export function SetupTab({ profile, session }: { profile: ProfileName; session: SessionInfo | null }): ReactNode {
  const setProfile = useAction("assistant:setProfile", { refreshes: ["assistant:get"] });
  return (
    <>
      <Section title="Character" description="A change holds from the next message.">
        <Card className="flex flex-col gap-4 p-4">
          <Field label="Profile" hint={PROFILES[profile]}>
            <Select
              value={profile}
              onChange={({ target }) => setProfile.mutate({ profile: profileNameSchema.parse(target.value) })}
            >
              {profileNameSchema.options.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </Select>
          </Field>
          <Persona />
        </Card>
      </Section>
      {session && <Servers session={session} />}
      <NewConversation key={session?.sessionId} session={session} />
    </>
  );
}

function Persona(): ReactNode {
  const { data: saved, error } = useCommand("assistant:getPersona", {});
  const save = useAction("assistant:setPersona", { refreshes: ["assistant:getPersona"], inlineError: true });
  const [draft, setDraft] = useRemembered<Document | null>("assistant.persona", null);
  const shown = draft ?? saved;
  const excess = (shown?.text.length ?? 0) - MAX_PERSONA_CHARACTERS;
  function onSaved(): void {
    setDraft(null);
    toast("The persona is saved.");
  }
  function write(version: string): void {
    // The tab may have been left by the time of the answer, and a callback of `mutate` would go with it.
    if (draft) save.mutateAsync({ ...draft, version }).then(onSaved, () => {});
  }
  function submit(event: FormEvent): void {
    event.preventDefault();
    write(draft?.version ?? "");
  }
  return (
    <form onSubmit={submit} className="flex flex-col gap-3">
      <Field
        label="Persona"
        hint={`Its name, its tone, and what it should always know. Up to ${MAX_PERSONA_CHARACTERS} characters.`}
        error={excess > 0 && `Shorten it by ${plural(excess, "character")}: it may have ${MAX_PERSONA_CHARACTERS}.`}
      >
        <Textarea
          rows={6}
          disabled={!shown}
          value={shown?.text ?? ""}
          onChange={({ target }) => shown && setDraft({ ...shown, text: target.value })}
        />
      </Field>
      <ErrorNote error={error} />
      {draft && <SaveProblem error={save.error} saved={saved} version={draft.version} onReplace={write} />}
      <div className="flex justify-end gap-2">
        {draft && <Button onClick={() => setDraft(null)}>Discard</Button>}
        <Button type="submit" variant="primary" disabled={!draft || excess > 0} busy={save.isPending}>
          Save the persona
        </Button>
      </div>
    </form>
  );
}

function Servers({ session: { sessionId, allowedServers } }: { session: SessionInfo }): ReactNode {
  const { data, error } = useCommand("tools:list", {});
  const update = useAction("agent:updateSession", { refreshes: ["assistant:get"] });
  const names = data?.servers.map(({ name }) => name) ?? [];
  const allowed = allowedServers ?? names;
  // A change is made from the stored list, so none is taken while another is under way.
  function allow(name: string, on: boolean): void {
    const others = allowed.filter((each) => each !== name);
    if (!update.isPending) update.mutate({ sessionId, allowedServers: on ? [...others, name] : others });
  }
  return (
    <Section title="MCP servers" description="The assistant and its sessions use only those that you turn on.">
      <ErrorNote error={error} />
      <Card className="divide-y empty:hidden">
        {names.map((name) => (
          <Field inline key={name} label={name} className="wrap-anywhere p-3">
            <Switch checked={allowed.includes(name)} onCheckedChange={(on) => allow(name, on)} />
          </Field>
        ))}
        {data?.servers.length === 0 && (
          <p className="p-3 text-muted">
            You have none. Add one under{" "}
            <Link href="/tools" className="underline">
              Tools
            </Link>
            .
          </p>
        )}
      </Card>
    </Section>
  );
}
