import { Pencil } from "lucide-react";
import { type FormEvent, type ReactNode, useState } from "react";
import type { CommandOutput } from "../../src/client/index.ts";
import type { ModelSummary } from "../../src/contracts/providers.ts";
import { useAction } from "../api/queries.ts";
import { Card, Dialog, ErrorNote, Field, FormActions, formatCount, IconButton, Input, Section } from "../ui/index.ts";
import { amountProblem, formatRate, IN_A_FORM, readNumber, tokensProblem } from "./changes.ts";

const ROWS_SHOWN = 40;
const RATES = { input: "Input", output: "Output", cacheRead: "Cache read", cacheWrite: "Cache write" };
type Rate = keyof typeof RATES;

export function ModelTable({ providers }: Pick<CommandOutput<"models:list">, "providers">): ReactNode {
  const [filter, setFilter] = useState("");
  const [editing, setEditing] = useState<ModelSummary>();
  const wanted = filter.trim().toLowerCase();
  const models = providers
    .flatMap((each) => each.models)
    .filter(({ reference }) => reference.toLowerCase().includes(wanted));
  return (
    <Section
      title="All models"
      description="Prices are in dollars per million tokens."
      actions={
        <Input
          type="search"
          aria-label="Filter models"
          placeholder="Filter"
          className="w-32 sm:w-48"
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
      }
    >
      {providers.map(({ id, problem }) => (
        <ErrorNote key={id} error={problem} />
      ))}
      <Card>
        <table className="w-full text-right tabular-nums [&_:is(td,th)]:py-1.5 [&_:is(td,th)]:pl-3">
          <thead className="text-muted text-xs">
            <tr className="h-9 *:font-medium">
              <th className="text-left">Model</th>
              <th>Window</th>
              <th className="whitespace-nowrap">In / out</th>
              <th className="w-12">
                <span className="sr-only">Edit</span>
              </th>
            </tr>
          </thead>
          <tbody>
            {models.slice(0, ROWS_SHOWN).map((model) => (
              <tr key={model.reference} className="border-t">
                <td className="wrap-anywhere text-left">{model.reference}</td>
                <td className="text-muted">
                  {model.contextWindow ? formatCount(model.contextWindow) : "unknown"}
                  {(model.limitsFrom === "assumed" || model.limitsFrom === "family") && ", assumed"}
                </td>
                <td className="whitespace-nowrap text-muted">
                  {model.price ? `${formatRate(model.price.input)} / ${formatRate(model.price.output)}` : "unknown"}
                </td>
                <td className="pr-2">
                  <IconButton
                    icon={Pencil}
                    size="sm"
                    label={`Edit ${model.reference}`}
                    onClick={() => setEditing(model)}
                  />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
        {models.length === 0 && <p className="border-t p-3 text-muted">No models to show.</p>}
        {models.length > ROWS_SHOWN && (
          <p className="border-t p-3 text-muted">{models.length - ROWS_SHOWN} more. Filter to find one.</p>
        )}
      </Card>
      {editing && <EditModel model={editing} onClose={() => setEditing(undefined)} />}
    </Section>
  );
}

function EditModel({ model, onClose }: { model: ModelSummary; onClose(): void }): ReactNode {
  const [window, setWindow] = useState<string>();
  const [rates, setRates] = useState<Partial<Record<Rate, string>>>();
  const update = useAction("models:update", IN_A_FORM);
  const names = Object.keys(RATES) as Rate[];
  const textOf = (rate: Rate): string => rates?.[rate] ?? `${model.price?.[rate] ?? ""}`;
  const [input, output, cacheRead, cacheWrite] = names.map((rate) => readNumber(textOf(rate)) ?? undefined);
  const price = input === undefined || output === undefined ? null : { input, output, cacheRead, cacheWrite };

  function submit(event: FormEvent): void {
    event.preventDefault();
    if (tokensProblem(window ?? "") || names.some((rate) => amountProblem(textOf(rate)))) return;
    // What the user left alone goes on following the server and the catalogue.
    const contextWindow = window === undefined ? undefined : readNumber(window);
    update.mutate({ reference: model.reference, contextWindow, price: rates && price }, { onSuccess: onClose });
  }
  return (
    <Dialog
      title={model.reference}
      description="Prices are in dollars per million tokens, and count from the next request. Clear a setting to drop it from the config."
      onClose={onClose}
    >
      <form onSubmit={submit} className="grid grid-cols-2 gap-4">
        <Field label="Context window" className="col-span-full" error={tokensProblem(window ?? "")}>
          <Input
            inputMode="numeric"
            value={window ?? model.contextWindow ?? ""}
            onChange={({ target }) => setWindow(target.value)}
          />
        </Field>
        {names.map((rate) => (
          <Field key={rate} label={RATES[rate]} error={amountProblem(textOf(rate))}>
            <Input
              inputMode="decimal"
              required={!rate.startsWith("cache") && names.some((each) => textOf(each).trim())}
              placeholder={rate.startsWith("cache") ? "As input" : undefined}
              value={textOf(rate)}
              onChange={({ target }) => setRates({ ...rates, [rate]: target.value })}
            />
          </Field>
        ))}
        <div className="col-span-full grid gap-4">
          <ErrorNote error={update.error} />
          <FormActions action="Save" busy={update.isPending} onClose={onClose} />
        </div>
      </form>
    </Dialog>
  );
}
