import type { ReactNode } from "react";
import { SUBSCRIPTION_PROVIDER } from "../../src/contracts/model-reference.ts";
import { Field, Input, Select, wasPasted } from "../ui/index.ts";
import { type Connection, FORMATS, freeName } from "./connection.ts";
import { KeyInput } from "./key-input.tsx";
import type { Picked } from "./provider-picker.tsx";

interface ConnectionFieldsProps {
  picked: Picked;
  fields: Connection;
  taken: string[];
  /** Shows the address and format of a provider that comes with its own. */
  editing: boolean;
  nameProblem: string | undefined;
  /** The server has refused a request that had no key. */
  wantsKey: boolean;
  onChange(changed: Partial<Connection>, keyWasPasted?: boolean): void;
}

export function ConnectionFields({
  picked,
  fields,
  taken,
  editing,
  nameProblem,
  wantsKey,
  onChange,
}: ConnectionFieldsProps): ReactNode {
  const provider = typeof picked === "string" ? undefined : picked;
  if (provider?.id === SUBSCRIPTION_PROVIDER) {
    return (
      <p className="text-muted">
        This relays the login of Claude Code on this machine. Your first message shows whether it is signed in.
      </p>
    );
  }
  const keyLabels = provider?.keys.map(({ label }) => label).join(", ");
  const keyIsOptional = !wantsKey && (!provider || provider.selfHosted);
  const kept = "It is kept on this machine, where the agent's file tools cannot read it.";
  return (
    <>
      {(editing || !provider?.baseUrl || provider.selfHosted) && (
        <Field label="Address">
          <Input
            required
            autoFocus={!fields.address}
            inputMode="url"
            spellCheck={false}
            autoCapitalize="none"
            placeholder="https://llm.example.com/v1"
            value={fields.address}
            onChange={({ target }) => onChange({ address: target.value })}
          />
        </Field>
      )}
      {(editing || !provider) && (
        <div className="grid gap-4 sm:auto-cols-fr sm:grid-flow-col">
          <Field label="Format">
            <Select
              value={fields.format}
              onChange={({ target }) => onChange({ format: target.value as Connection["format"] })}
            >
              {!provider && <option value="">From the address</option>}
              {Object.entries(FORMATS).map(([format, label]) => (
                <option key={format} value={format}>
                  {label}
                </option>
              ))}
            </Select>
          </Field>
          {!provider && (
            <Field label="Name" error={nameProblem}>
              <Input
                placeholder={freeName(taken)}
                value={fields.name}
                onChange={({ target }) => onChange({ name: target.value })}
              />
            </Field>
          )}
        </div>
      )}
      <Field
        label="API key"
        hint={
          keyLabels
            ? `Only to add one. It has ${keyLabels}.`
            : keyIsOptional
              ? "Only if the server asks for one."
              : `${wantsKey ? "The server asks for one. " : ""}${kept}`
        }
      >
        <KeyInput
          autoFocus={!editing && !keyLabels && Boolean(fields.address)}
          value={fields.key}
          onChange={(event) => onChange({ key: event.target.value }, wasPasted(event))}
        />
      </Field>
    </>
  );
}
