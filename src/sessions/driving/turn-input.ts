import { RoundhouseError } from "../../contracts/errors.ts";
import type { UserMessage } from "../../contracts/sessions.ts";
import type { Store, TurnRecord } from "../../store/store.ts";

export async function messageOf(store: Store, { sessionId, turnId, seq }: TurnRecord): Promise<UserMessage> {
  const [event] = await store.events.read(sessionId, { after: seq - 1, limit: 1, from: "oldest" });
  if (event?.type !== "user_message") throw new RoundhouseError("storage", `Message ${turnId} is missing from the log`);
  const { messageId, text, attachments, origin } = event;
  return { messageId, text, attachments, origin };
}

/** Acknowledged messages that the model may not have seen, because their turns did not complete. */
export async function unconfirmedMessages(store: Store, sessionId: string): Promise<UserMessage[]> {
  const turns = await store.turns.list(sessionId, "sinceCompleted");
  return Promise.all(
    turns
      .filter(({ cause, outcome }) => cause === "message" && (outcome === "interrupted" || outcome === "failed"))
      .map((turn) => messageOf(store, turn)),
  );
}
