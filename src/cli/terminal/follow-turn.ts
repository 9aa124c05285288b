import type { EventOf, SessionEvent } from "../../contracts/events.ts";
import type { Session } from "../../sessions/session.ts";
import type { Turn } from "../../sessions/turn.ts";
import type { DialogDesk } from "./dialog-desk.ts";

/** Shows a turn and answers its dialogs. */
export async function followTurn(
  turn: Turn,
  desk: DialogDesk,
  show: (event: SessionEvent) => void,
): Promise<EventOf<"result">> {
  let last: SessionEvent | undefined;
  try {
    for await (const event of turn) {
      if (event.type === "result") await desk.close();
      show(event);
      desk.observe(event);
      last = event;
    }
  } finally {
    await desk.close();
  }
  return last as EventOf<"result">;
}

/** Until `turn` begins, offers the dialogs of the work ahead of it, which would otherwise hold it up unseen. */
export async function attendWorkAhead(session: Session, after: number, turn: Turn, desk: DialogDesk): Promise<void> {
  for await (const event of session.events({ after })) {
    if ("turnId" in event && event.turnId === turn.messageId) return;
    desk.observe(event);
  }
}
