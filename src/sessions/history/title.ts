import type { UserMessage } from "../../contracts/sessions.ts";
import { titleFrom } from "../messages.ts";
import { messageOf } from "../runner/turn-input.ts";
import { changeSettings, type SessionStorage } from "../session-record.ts";

export function titleOf({ text, attachments }: UserMessage): string | undefined {
  return titleFrom(text || (attachments[0]?.name ?? ""));
}

/** A title that the first message gave goes with that message. `next` is the one that replaces it. */
export async function retitle(
  deps: SessionStorage,
  sessionId: string,
  goneId: string,
  next?: UserMessage,
): Promise<void> {
  const turns = await deps.store.turns.list(sessionId, "all");
  const gone = turns.find(({ turnId }) => turnId === goneId);
  if (!gone || turns.some(({ seq, outcome }) => seq < gone.seq && outcome !== "discarded")) return;
  const { title } = await deps.reader.get(sessionId);
  if (title !== titleOf(await messageOf(deps.store, gone))) return;
  await changeSettings(deps, sessionId, { title: (next && titleOf(next)) ?? null });
}
