import { type ReactNode, useState } from "react";
import { useSearchParams } from "wouter";
import type { ServerStatus } from "../../src/contracts/tools.ts";
import { useAction, useCommand } from "../api/queries.ts";
import { baseName, Card, ErrorNote, Field, Section, Select, Switch } from "../ui/index.ts";

/** Which servers one session may use. `?session=ID` chooses the session. */
export function AllowList({ servers }: { servers: ServerStatus[] }): ReactNode {
  const [chosen, setChosen] = useState(useSearchParams()[0].get("session"));
  const { data, error } = useCommand("agent:listSessions", { archived: false, limit: 200 });
  const update = useAction("agent:updateSession", { refreshes: ["agent:listSessions"] });
  const session = data?.sessions.find(({ sessionId }) => sessionId === chosen);
  const names = servers.map(({ name }) => name);
  const allowed = session?.allowedServers;
  // A change is made from the stored list, so none is taken while another is under way.
  const allow = (allowedServers: string[] | null): void => {
    if (session && !update.isPending) update.mutate({ sessionId: session.sessionId, allowedServers });
  };
  return (
    <Section
      title="Servers of one session"
      description="A session may use every server, unless you choose some for it."
    >
      <ErrorNote error={error} />
      <Card className="flex flex-col gap-3 p-3">
        <Select
          aria-label="Session"
          value={session?.sessionId ?? ""}
          onChange={({ target }) => setChosen(target.value)}
        >
          <option value="">Choose a session</option>
          {data?.sessions.map(({ sessionId, title, cwd }) => (
            <option key={sessionId} value={sessionId}>
              {title ?? "New session"} · {baseName(cwd)}
            </option>
          ))}
        </Select>
        {session && (
          <Field inline label="Every server, also those added later">
            <Switch checked={!allowed} onCheckedChange={(all) => allow(all ? null : names)} />
          </Field>
        )}
        {allowed &&
          names.map((name) => (
            <Field inline key={name} label={name} className="wrap-anywhere border-t pt-3">
              <Switch
                checked={allowed.includes(name)}
                onCheckedChange={(on) => allow(on ? [...allowed, name] : allowed.filter((each) => each !== name))}
              />
            </Field>
          ))}
      </Card>
    </Section>
  );
}
