import { KeyRound, Trash2 } from "lucide-react";
import { type FormEvent, type ReactNode, useState } from "react";
import type { KeyStatus, ProviderStatus } from "../../src/contracts/setup.ts";
import { useAction } from "../api/queries.ts";
import {
  Badge,
  Confirm,
  Dialog,
  ErrorNote,
  Field,
  FormActions,
  formatDuration,
  IconButton,
  Input,
  type Tone,
  useNow,
} from "../ui/index.ts";
import { IN_A_FORM, SETTINGS } from "./changes.ts";
import { KeyInput } from "./key-input.tsx";

const CONDITIONS: Record<KeyStatus["condition"], [string, Tone]> = {
  healthy: ["Healthy", "success"],
  cooling: ["Cooling down", "warning"],
  rejected: ["Rejected", "danger"],
  spent: ["Out of credit", "danger"],
};
const SOURCES: Record<KeyStatus["source"], string> = {
  saved: "saved",
  config: "in the config",
  environment: "from the environment",
};

function Cooldown({ until }: { until: number }): ReactNode {
  const left = until - useNow();
  return left > 0 ? `Next try in ${formatDuration(left)}. ` : "It will be tried again. ";
}

export function KeyRow({ status }: { status: KeyStatus }): ReactNode {
  const { label, source, weight, condition, reason, until, model, keyId } = status;
  const [confirming, setConfirming] = useState(false);
  const remove = useAction("keys:remove", { refreshes: SETTINGS });
  const [word, tone] = CONDITIONS[condition];
  return (
    <div className="grid grid-cols-[1.5rem_1fr_auto] items-center gap-x-3 px-3 py-2">
      <KeyRound className="justify-self-center text-muted" />
      <p className="wrap-anywhere py-1">
        <span className="mr-1 font-mono text-xs">{label}</span>{" "}
        <span className="inline-block text-muted text-xs">
          {SOURCES[source]}
          {weight !== 1 && `, weight ${weight}`}
        </span>
      </p>
      <div className="flex items-center gap-2">
        {keyId && (
          <IconButton icon={Trash2} size="sm" label={`Forget the key ${label}`} onClick={() => setConfirming(true)} />
        )}
        <Badge tone={tone}>{word}</Badge>
      </div>
      {until !== undefined && (
        <p className="wrap-anywhere col-span-2 col-start-2 line-clamp-3 text-muted text-xs tabular-nums">
          {model && `${condition === "healthy" ? "Out of credit for" : "On"} ${model}. `}
          <Cooldown until={until} />
          {reason}
        </p>
      )}
      {confirming && keyId && (
        <Confirm
          title={`Forget the key ${label}?`}
          description="It is deleted from this machine. It stays valid with the provider."
          action="Forget"
          busy={remove.isPending}
          onConfirm={() => remove.mutate({ keyId })}
          onClose={() => setConfirming(false)}
        />
      )}
    </div>
  );
}

export function AddKey({
  provider,
  onSaved,
  onClose,
}: {
  provider: ProviderStatus;
  onSaved(): void;
  onClose(): void;
}): ReactNode {
  const { id, name } = provider;
  const [key, setKey] = useState("");
  const [keyLabel, setLabel] = useState("");
  const save = useAction("providers:save", IN_A_FORM);
  function submit(event: FormEvent): void {
    event.preventDefault();
    save.mutate({ id, key, keyLabel }, { onSuccess: onSaved });
  }
  return (
    <Dialog title={`Add a key to ${name}`} onClose={onClose}>
      <form onSubmit={submit} className="grid grid-cols-1 gap-4">
        <Field label="API key">
          <KeyInput required value={key} onChange={({ target }) => setKey(target.value)} />
        </Field>
        <Field label="Label" hint="Shown in place of its last four characters.">
          <Input
            placeholder="Optional"
            maxLength={100}
            value={keyLabel}
            onChange={({ target }) => setLabel(target.value)}
          />
        </Field>
        <ErrorNote error={save.error} />
        <FormActions action="Test and save" busy={save.isPending} onClose={onClose} />
      </form>
    </Dialog>
  );
}
