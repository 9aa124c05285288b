import type { ReactNode } from "react";
import type { CommandInput } from "../../src/client/index.ts";
import { useAction } from "../api/queries.ts";
import { Button, Card, ErrorNote, toast } from "../ui/index.ts";
import { IN_A_FORM } from "./changes.ts";

interface SettingsFormProps {
  /** Undefined while there is nothing valid to save. */
  update: CommandInput<"config:update"> | undefined;
  onSaved(): void;
  children: ReactNode;
}

export function SettingsForm({ update, onSaved, children }: SettingsFormProps): ReactNode {
  const save = useAction("config:update", IN_A_FORM);
  function onSuccess(): void {
    toast("Saved");
    onSaved();
  }
  return (
    <Card>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (update) save.mutate(update, { onSuccess });
        }}
      >
        <div className="grid grid-cols-1 gap-4 p-4 sm:grid-cols-2">
          {children}
          <ErrorNote error={save.error} className="col-span-full" />
        </div>
        <div className="flex justify-end border-t px-4 py-3">
          <Button type="submit" variant="primary" disabled={!update} busy={save.isPending}>
            Save
          </Button>
        </div>
      </form>
    </Card>
  );
}
