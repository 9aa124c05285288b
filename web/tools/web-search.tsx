import { type FormEvent, type ReactNode, useState } from "react";
import type { SearchConfig } from "../../src/contracts/tools.ts";
import { useAction } from "../api/queries.ts";
import { Button, Card, ErrorNote, Field, Input, Section, Select } from "../ui/index.ts";

type Service = SearchConfig["provider"];

const SERVICES = {
  searxng: { name: "SearXNG", field: "baseUrl", label: "Its address", type: "url" },
  brave: { name: "Brave Search", field: "apiKey", label: "Its key", type: "password" },
} as const;

export function WebSearch({ inUse }: { inUse: Service | null }): ReactNode {
  const [provider, setProvider] = useState(inUse);
  const [value, setValue] = useState("");
  const save = useAction("tools:setSearch", { refreshes: ["tools:list"], inlineError: true });
  const service = provider && SERVICES[provider];
  function choose(chosen: string): void {
    setProvider((chosen as Service) || null);
    setValue("");
  }
  function submit(event: FormEvent): void {
    event.preventDefault();
    const search = provider && { provider, [SERVICES[provider].field]: value.trim() };
    save.mutate({ search }, { onSuccess: () => setValue("") });
  }
  return (
    <Section
      title="Web search"
      description={`Models that have no search of their own ${inUse ? `use ${SERVICES[inUse].name}` : "are offered none"}.`}
    >
      <Card>
        <form onSubmit={submit} className="grid grid-cols-1 gap-4 p-4 sm:grid-cols-2">
          <Field label="Search service">
            <Select value={provider ?? ""} onChange={({ target }) => choose(target.value)}>
              <option value="">None</option>
              {Object.entries(SERVICES).map(([id, { name }]) => (
                <option key={id} value={id}>
                  {name}
                </option>
              ))}
            </Select>
          </Field>
          {service && (
            <Field label={service.label} hint={provider === inUse && "Enter one to replace the saved one."}>
              <Input
                type={service.type}
                autoComplete="off"
                value={value}
                onChange={({ target }) => setValue(target.value)}
              />
            </Field>
          )}
          <ErrorNote error={save.error} className="col-span-full" />
          <Button
            type="submit"
            disabled={service ? !value.trim() : !inUse}
            busy={save.isPending}
            className="col-span-full justify-self-end"
          >
            Save the search
          </Button>
        </form>
      </Card>
    </Section>
  );
}
