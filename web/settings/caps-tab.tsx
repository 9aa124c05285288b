import { type ReactNode, useState } from "react";
import { useCommand } from "../api/queries.ts";
import { Field, Input, Section } from "../ui/index.ts";
import { describeCost } from "../usage/figures.ts";
import { amountProblem, readNumber, type TabProps } from "./changes.ts";
import { SettingsForm } from "./settings-form.tsx";

export function CapsTab({ settings }: TabProps): ReactNode {
  const [edits, setEdits] = useState<{ dayUsd?: string; sessionUsd?: string }>({});
  const today = useCommand("usage:totals", { since: new Date().setHours(0, 0, 0, 0) }).data;
  const edited = Object.entries(edits);
  const canSave = edited.length > 0 && !edited.some(([, text]) => amountProblem(text));
  const caps = Object.fromEntries(edited.map(([name, text]) => [name, readNumber(text)]));
  const field = (name: keyof typeof edits, label: string, hint: string) => (
    <Field label={label} hint={hint} error={amountProblem(edits[name] ?? "")}>
      <Input
        inputMode="decimal"
        placeholder="No cap"
        value={edits[name] ?? settings.caps[name] ?? ""}
        onChange={({ target }) => setEdits({ ...edits, [name]: target.value })}
      />
    </Field>
  );
  return (
    <Section
      title="Spending caps"
      description="At a cap, requests that cost money are refused. While one is set, so is any hosted model whose price is unknown."
    >
      <SettingsForm update={canSave ? { caps } : undefined} onSaved={() => setEdits({})}>
        {field("dayUsd", "Per day, in dollars", `Spent since midnight: ${today ? describeCost(today) : "…"}.`)}
        {field("sessionUsd", "Per session, in dollars", "Its subagents and background requests count too.")}
      </SettingsForm>
    </Section>
  );
}
