import { Pencil } from "lucide-react";
import { useState } from "react";
import type { EventOf } from "../../../src/client/index.ts";
import { useAction } from "../../api/queries.ts";
import { Button, ErrorNote, formatTime, IconButton, Textarea } from "../../ui/index.ts";
import { CopyButton, Scroller } from "../../ui/text-boxes.tsx";
import { AttachmentList } from "../composer/attachments.tsx";

type Message = EventOf<"user_message">;

function Editor({ message, onClose }: { message: Message; onClose(): void }) {
  const [text, setText] = useState(message.text);
  const edit = useAction("agent:editMessage", { inlineError: true });
  const { sessionId, messageId: replaces, attachments, origin } = message;
  return (
    <form
      className="mb-3 grid gap-2"
      onSubmit={(event) => {
        event.preventDefault();
        // Another's words do not become the user's own by being edited.
        edit.mutate({ sessionId, replaces, text, attachments, origin });
      }}
    >
      <Textarea
        autoFocus
        aria-label="Edited message"
        className="field-sizing-content max-h-80 min-h-20 text-base"
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <ErrorNote error={edit.error} />
      <div className="flex flex-wrap items-center justify-end gap-2">
        <p className="mr-auto text-muted text-xs">
          This replaces the conversation from here on. Files stay as they are.
        </p>
        <Button onClick={onClose}>Cancel</Button>
        <Button type="submit" variant="primary" busy={edit.isPending}>
          Send again
        </Button>
      </div>
    </form>
  );
}

export function UserMessage({ message }: { message: Message }) {
  const [editing, setEditing] = useState(false);
  if (editing) return <Editor message={message} onClose={() => setEditing(false)} />;
  const long = message.text.length > 500 || message.text.split("\n").length > 14;
  const Bubble = long ? Scroller : "div";
  return (
    <div data-seq={message.seq} className="group/message mb-3 flex flex-col items-end gap-1.5">
      <AttachmentList attachments={message.attachments} />
      <div className="flex max-w-full items-end gap-1">
        <div className="flex pointer-fine:opacity-0 focus-within:opacity-100 group-hover/message:opacity-100">
          <CopyButton text={message.text} label="Copy the message" />
          <IconButton icon={Pencil} label="Edit the message" size="sm" onClick={() => setEditing(true)} />
        </div>
        {message.text && (
          <Bubble
            title={formatTime(message.at)}
            className="wrap-anywhere max-h-96 min-w-0 whitespace-pre-wrap rounded-xl bg-subtle px-3.5 py-2 text-base"
          >
            {message.text}
          </Bubble>
        )}
      </div>
    </div>
  );
}
