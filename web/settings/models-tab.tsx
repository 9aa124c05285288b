import { ArrowUp, Plus, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useCommand } from "../api/queries.ts";
import { Button, ErrorNote, Field, IconButton, Loading, Section } from "../ui/index.ts";
import type { TabProps } from "./changes.ts";
import { type ModelGroup, ModelSelect } from "./model-select.tsx";
import { ModelTable } from "./model-table.tsx";
import { SettingsForm } from "./settings-form.tsx";

interface Edits {
  model?: string;
  background?: string;
  fallback?: string[];
}

export function ModelsTab({ settings: { agentDefaults } }: TabProps): ReactNode {
  const [edits, setEdits] = useState<Edits>({});
  const { data, error } = useCommand("models:list", {});
  if (!data) return error ? <ErrorNote error={error} /> : <Loading />;
  const groups = data.providers.map(({ name, models }) => ({
    name,
    options: models.map(({ reference }) => ({ value: reference, label: reference })),
  }));
  const { model = "", background = "", fallback } = { ...agentDefaults, ...edits };
  const changed = {
    model: edits.model === undefined ? undefined : model.trim() || null,
    background: edits.background === undefined ? undefined : background.trim() || null,
    fallback: edits.fallback?.map((each) => each.trim()).filter(Boolean),
  };
  const choice = (name: "model" | "background") => ({
    groups,
    placeholder: "provider/model",
    onChange: (value: string) => setEdits({ ...edits, [name]: value }),
  });
  return (
    <>
      <Section
        title="Defaults"
        description="The background and fallback models serve only sessions on the default model's provider."
      >
        <SettingsForm
          update={Object.keys(edits).length > 0 ? { agentDefaults: changed } : undefined}
          onSaved={() => setEdits({})}
        >
          <Field label="Default model" hint="For new sessions.">
            <ModelSelect {...choice("model")} value={model} />
          </Field>
          <Field label="Background model" hint="For small jobs, such as reading a web page.">
            <ModelSelect {...choice("background")} value={background} none="The session's own" />
          </Field>
          <Fallbacks groups={groups} chosen={fallback} onChange={(next) => setEdits({ ...edits, fallback: next })} />
        </SettingsForm>
      </Section>
      <ModelTable providers={data.providers} />
    </>
  );
}

function Fallbacks({
  groups,
  chosen,
  onChange,
}: {
  groups: ModelGroup[];
  chosen: string[];
  onChange(chosen: string[]): void;
}): ReactNode {
  return (
    <fieldset className="col-span-full grid min-w-0 grid-cols-1 gap-1.5">
      <legend className="mb-1.5 font-medium">Fallback models</legend>
      {[...chosen.entries()].map(([place, reference]) => (
        <div key={place} className="flex items-center gap-1">
          <ModelSelect
            aria-label={`Fallback ${place + 1}`}
            className="min-w-0 flex-1"
            placeholder="provider/model"
            groups={groups}
            value={reference}
            onChange={(next) => onChange(chosen.with(place, next))}
          />
          <IconButton
            icon={ArrowUp}
            label={`Try fallback ${place + 1} earlier`}
            disabled={place === 0}
            onClick={() => onChange(chosen.toSpliced(place, 1).toSpliced(place - 1, 0, reference))}
          />
          <IconButton
            icon={X}
            label={`Remove fallback ${place + 1}`}
            onClick={() => onChange(chosen.toSpliced(place, 1))}
          />
        </div>
      ))}
      <div className="flex items-center gap-3">
        <Button size="sm" onClick={() => onChange([...chosen, ""])}>
          <Plus /> Add a fallback
        </Button>
        <p className="text-muted text-xs">Tried in order when the session's model fails.</p>
      </div>
    </fieldset>
  );
}
