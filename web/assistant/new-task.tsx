import type { FormEvent, ReactNode } from "react";
import { useAction } from "../api/queries.ts";
import { useRemembered } from "../api/remembered.ts";
import { Button, Dialog, DialogActions, ErrorNote, Field, Input, Select, Switch, Textarea } from "../ui/index.ts";

const BLANK = {
  prompt: "",
  // The times that someone types are those of their own clock, wherever the server is.
  timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  quiet: false,
  repeats: false,
  at: "",
  cron: "0 9 * * 1-5",
};

export function NewTask({ onClose }: { onClose(): void }): ReactNode {
  const [task, setTask] = useRemembered("assistant.task", BLANK);
  const { repeats, timeZone } = task;
  const add = useAction("schedule:add", { refreshes: ["schedule:list", "assistant:get"], inlineError: true });
  const bind = (name: "prompt" | "timeZone" | "at" | "cron") => ({
    required: true,
    value: task[name],
    onChange: ({ target }: { target: { value: string } }) => setTask({ ...task, [name]: target.value }),
  });
  function submit(event: FormEvent): void {
    event.preventDefault();
    const { at, cron, repeats: _, ...rest } = task;
    add.mutateAsync({ ...rest, ...(repeats ? { cron } : { at }) }).then(finish, () => {});
  }
  function finish(): void {
    setTask(BLANK);
    onClose();
  }
  return (
    <Dialog title="New task" onClose={onClose}>
      <form onSubmit={submit} className="flex flex-col gap-4">
        <Field label="What to do" hint="The task knows only this and the memory.">
          <Textarea {...bind("prompt")} />
        </Field>
        <Field label="How often">
          <Select
            value={repeats ? "cron" : "once"}
            onChange={({ target }) => setTask({ ...task, repeats: target.value === "cron" })}
          >
            <option value="once">Once</option>
            <option value="cron">Repeating</option>
          </Select>
        </Field>
        {repeats ? (
          <Field label="Cron expression" hint="Minute, hour, day, month, weekday. 0 9 * * 1-5 is 09:00 on weekdays.">
            <Input className="font-mono" spellCheck={false} {...bind("cron")} />
          </Field>
        ) : (
          <Field label="When">
            <Input type="datetime-local" {...bind("at")} />
          </Field>
        )}
        <Field label="Time zone">
          <Select {...bind("timeZone")}>
            {[...new Set([timeZone, "UTC", ...Intl.supportedValuesOf("timeZone")])].map((zone) => (
              <option key={zone}>{zone}</option>
            ))}
          </Select>
        </Field>
        <Field inline label="Send me each result">
          <Switch checked={!task.quiet} onCheckedChange={(on) => setTask({ ...task, quiet: !on })} />
        </Field>
        <ErrorNote error={add.error} />
        <DialogActions>
          <Button onClick={finish}>Cancel</Button>
          <Button type="submit" variant="primary" busy={add.isPending}>
            Schedule
          </Button>
        </DialogActions>
      </form>
    </Dialog>
  );
}
