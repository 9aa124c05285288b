import { type ReactNode, useState } from "react";
import { hasErrorCode } from "../../src/contracts/errors.ts";
import { useAction } from "../api/queries.ts";
import { Button, Dialog, DialogActions, ErrorNote, Field, Textarea } from "../ui/index.ts";

const EXAMPLE = `{
  "mcpServers": {
    "example": {
      "url": "https://mcp.example.com/mcp",
      "headers": { "Authorization": "Bearer $TOKEN" }
    }
  }
}`;

export function AddServers({ onAdded, onClose }: { onAdded(name: string): void; onClose(): void }): ReactNode {
  const [text, setText] = useState("");
  const add = useAction("tools:addServers", { refreshes: ["tools:list"], inlineError: true });
  function submit(replace: boolean): void {
    add.mutate(
      { text, replace },
      {
        onSuccess({ names }) {
          for (const name of names) onAdded(name);
          onClose();
        },
      },
    );
  }
  return (
    <Dialog
      title="Add MCP servers"
      description="Each is started at once, to check it. A command runs as you, so add only those that you trust."
      className="max-w-xl"
      onClose={onClose}
    >
      <Field label="mcpServers block" hint="Write $NAME to take a secret from the environment.">
        <Textarea
          rows={10}
          className="font-mono text-xs"
          spellCheck={false}
          autoCapitalize="off"
          placeholder={EXAMPLE}
          value={text}
          onChange={({ target }) => {
            setText(target.value);
            add.reset();
          }}
        />
      </Field>
      <ErrorNote error={add.error}>
        {hasErrorCode(add.error, "conflict") && <Button onClick={() => submit(true)}>Replace</Button>}
      </ErrorNote>
      <DialogActions>
        <Button onClick={onClose}>Cancel</Button>
        <Button variant="primary" busy={add.isPending} disabled={!text.trim()} onClick={() => submit(false)}>
          Add
        </Button>
      </DialogActions>
    </Dialog>
  );
}
