import { RoundhouseError } from "../../contracts/errors.ts";
import type { UserMessage } from "../../contracts/sessions.ts";
import type { Store, TurnRecord } from "../../store/store.ts";
import { readAllEvents } from "../log/read-events.ts";

export async function messageOf(store: Store, { sessionId, turnId, seq }: TurnRecord): Promise<UserMessage> {
  const [event] = await store.events.read(sessionId, { after: seq - 1, limit: 1, from: "oldest" });
  if (event?.type !== "user_message") throw new RoundhouseError("storage", `Message ${turnId} is missing from the log`);
  const { messageId, text, attachments, origin } = event;
  return { messageId, text, attachments, origin };
}

/** A note for each undo since the turn before this one ended. Without it the model believes that its edits stand. */
async function undoNotes({ events }: Store, { sessionId, seq, startSeq }: TurnRecord): Promise<UserMessage[]> {
  const [ended] = await events.read(sessionId, {
    before: startSeq ?? seq,
    types: ["result"],
    limit: 1,
    from: "newest",
  });
  const undos = await readAllEvents(events, sessionId, { after: ended?.seq, types: ["files_restored"] });
  return undos
    .filter((event) => event.type === "files_restored")
    .map(({ turnId, at, paths }) => ({
      messageId: `undo ${turnId} ${at}`,
      text: `The user undid one turn's changes to these files, which are back as they were before it: ${JSON.stringify(paths)}`,
      attachments: [],
      origin: "remote",
    }));
}

/** What the model may not have seen: acknowledged messages whose turns did not complete, and undos. */
export async function unconfirmedMessages(store: Store, sessionId: string): Promise<UserMessage[]> {
  const turns = await store.turns.list(sessionId, "sinceCompleted");
  const messages = await Promise.all(
    turns
      .filter(({ cause, outcome }) => cause === "message" && (outcome === "interrupted" || outcome === "failed"))
      .map((turn) => messageOf(store, turn)),
  );
  return turns[0] ? [...messages, ...(await undoNotes(store, turns[0]))] : messages;
}
