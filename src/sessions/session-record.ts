import { RoundhouseError } from "../contracts/errors.ts";
import { joinModelReference, splitModelReference } from "../contracts/model-reference.ts";
import type { SessionInfo, SessionSettings } from "../contracts/sessions.ts";
import type { SessionRecord, Store } from "../store/store.ts";

export async function loadSession(store: Store, sessionId: string): Promise<SessionRecord> {
  const record = await store.sessions.get(sessionId);
  if (record) return record;
  throw new RoundhouseError("not_found", `There is no session ${sessionId}`, {
    remedy: "`roundhouse sessions list` shows the sessions of this data folder.",
  });
}

export function toSessionInfo({ conversationId: _private, ...info }: SessionRecord): SessionInfo {
  return info;
}

type ModelSettings = Pick<SessionSettings, "model" | "useExtendedContext">;

/** `[1m]` is stored as a flag beside the raw model id. */
export function toModelSettings(reference: string): ModelSettings {
  const parts = splitModelReference(reference);
  const { useExtendedContext } = parts;
  return { model: joinModelReference({ ...parts, useExtendedContext: false }), useExtendedContext };
}

export function modelReferenceOf({ model, useExtendedContext }: ModelSettings): string {
  return joinModelReference({ ...splitModelReference(model), useExtendedContext });
}
