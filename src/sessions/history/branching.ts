import { randomUUID } from "node:crypto";
import { type ConversationTurn, conversationOf } from "../../contracts/conversation.ts";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { Engine } from "../../engines/engine.ts";
import type { SessionRecord, TurnRecord } from "../../store/store.ts";
import type { Tenure } from "../driving/tenure.ts";
import { readAllEvents } from "../log/read-events.ts";
import type { PreparedMessage } from "../messages.ts";
import type { SessionParts } from "../parts.ts";
import { loadSession } from "../session-record.ts";
import { snapshotOf } from "./snapshot.ts";

interface Past {
  session: SessionRecord;
  turns: ConversationTurn[];
  records: Map<string, TurnRecord>;
}

async function loadPast({ store }: SessionParts, sessionId: string): Promise<Past> {
  const session = await loadSession(store, sessionId);
  const { turns } = conversationOf(await readAllEvents(store.events, sessionId));
  const records = await store.turns.list(sessionId, "all");
  return { session, turns, records: new Map(records.map((record) => [record.turnId, record])) };
}

function indexOfMessage(turns: ConversationTurn[], messageId: string): number {
  const index = turns.findIndex(({ message }) => message?.messageId === messageId);
  if (index >= 0) return index;
  throw new RoundhouseError("not_found", `Message ${messageId} is not part of this conversation`, {
    remedy: "Name a message whose turn has run, and that no edit has replaced.",
  });
}

/** A copy of the model's side of the first `count` turns. Without one, the model is given a recap of them. */
async function branchAfter(parts: SessionParts, past: Past, count: number): ReturnType<Engine["branch"]> {
  const { sessionId, cwd, conversationId, engine } = past.session;
  const checkpoints = past.turns.slice(0, count).map(({ turnId }) => past.records.get(turnId)?.checkpoint);
  const checkpoint = checkpoints.findLast(Boolean) ?? undefined;
  const whole = count > 0 && count === past.turns.length;
  if (!conversationId || !(whole || checkpoint)) return undefined;
  return parts.engines.get(engine).branch({ sessionId, cwd, conversationId }, whole ? undefined : checkpoint);
}

/** Copies the finished turns, up to and including that of `messageId`, into a new session. */
export async function forkSession(parts: SessionParts, sourceId: string, messageId?: string): Promise<string> {
  const past = await loadPast(parts, sourceId);
  const { session, turns, records } = past;
  const from = messageId === undefined ? turns.length : indexOfMessage(turns, messageId);
  const end = turns.findIndex(({ message, result }, index) => !result || (index > from && message));
  const kept = turns.slice(0, end < 0 ? turns.length : end);
  const branch = await branchAfter(parts, past, kept.length);
  const sessionId = randomUUID();
  const snapshot = snapshotOf(
    {
      ...session,
      sessionId,
      parentId: null,
      archived: false,
      title: session.title && `${session.title} (fork)`,
      conversationId: branch?.conversationId ?? null,
    },
    kept,
    (turnId) => records.get(turnId)?.checkpoint ?? null,
  );
  await parts.tools.presented.copy(sourceId, sessionId);
  const transcripts = await parts.engines.get(session.engine).copyFiles(session, sessionId, branch?.transcripts ?? []);
  parts.feed.publish(await parts.store.sessions.create({ ...snapshot, transcripts }));
  await parts.store.fileChanges.copy(sourceId, sessionId);
  return sessionId;
}

/** Goes back to before `messageId` and queues `next` in its place. The log keeps what is left behind. */
export async function rewindSession(
  parts: SessionParts,
  { lease, log }: Tenure,
  messageId: string,
  next: PreparedMessage,
): Promise<void> {
  const { store } = parts;
  const past = await loadPast(parts, lease.sessionId);
  const index = indexOfMessage(past.turns, messageId);
  const branch = await branchAfter(parts, past, index);
  for (const { conversationId, subpath, entries } of branch?.transcripts ?? []) {
    await store.transcripts.replace({ scope: lease.sessionId, conversationId, subpath }, entries, lease);
  }
  const to = { fromSeq: past.turns[index]?.message?.seq ?? 0, conversationId: branch?.conversationId ?? null };
  await log.commit(() => store.turns.rewind(lease, to, next.turn, [{ type: "rewound", messageId }, next.event]));
}
