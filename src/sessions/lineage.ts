import { RoundhouseError } from "../contracts/errors.ts";
import type { PermissionMode } from "../contracts/sessions.ts";
import type { SessionRecord, Store } from "../store/store.ts";
import { contains } from "../tools/files/paths.ts";
import type { SessionDeps } from "./deps.ts";

type Place = Pick<SessionRecord, "cwd" | "parentId">;

const NARROWEST_FIRST: readonly PermissionMode[] = ["plan", "default", "acceptEdits", "bypassPermissions"];

export function narrower(a: PermissionMode, b: PermissionMode): PermissionMode {
  return NARROWEST_FIRST.indexOf(a) <= NARROWEST_FIRST.indexOf(b) ? a : b;
}

/** The parent first. The line ends at a session that was deleted. */
export async function ancestorsOf(store: Store, { parentId }: Pick<Place, "parentId">): Promise<SessionRecord[]> {
  const parent = parentId === null ? undefined : await store.sessions.get(parentId);
  return parent ? [parent, ...(await ancestorsOf(store, parent))] : [];
}

/** A remembered rule counts for a session only where all of these folders have it. */
export async function foldersOfLine(store: Store, session: Place): Promise<string[]> {
  return [...new Set([session, ...(await ancestorsOf(store, session))].map(({ cwd }) => cwd))];
}

/** Trust brings a folder's own hooks and allow rules, which a parent in any other folder does not have. */
export async function isTrusted(store: Store, session: Place): Promise<boolean> {
  return (await foldersOfLine(store, session)).length === 1 && (await store.trust.get(session.cwd)) === true;
}

/** The widest mode that a session may have. A session accepts edits only in its own folder, and so passes on no more. */
export async function widestMode(store: Store, session: Place): Promise<PermissionMode> {
  return (await ancestorsOf(store, session))
    .map(({ permissionMode: mode, cwd }) => (mode === "acceptEdits" && !contains(cwd, session.cwd) ? "default" : mode))
    .reduce(narrower, "bypassPermissions");
}

export async function refuseWiderMode(store: Store, session: Place, mode: PermissionMode): Promise<void> {
  const widest = await widestMode(store, session);
  if (narrower(mode, widest) === mode) return;
  throw new RoundhouseError("forbidden", `The session that started this one allows it no mode wider than ${widest}`, {
    remedy: "Widen that session's mode first, or fork this one.",
  });
}

/** The session, after storing a narrower mode or allow-list if those above it now call for one. */
export async function heldToParent(
  { store, feed }: Pick<SessionDeps, "store" | "feed">,
  session: SessionRecord,
): Promise<SessionRecord> {
  const permissionMode = narrower(session.permissionMode, await widestMode(store, session));
  const allowedServers = await serversWithin(store, session.parentId, session.allowedServers);
  const changes = {
    ...(permissionMode !== session.permissionMode && { permissionMode }),
    ...(allowedServers?.length !== session.allowedServers?.length && { allowedServers }),
  };
  if (Object.keys(changes).length === 0) return session;
  feed.publish(await store.sessions.update(session.sessionId, changes, [{ type: "session_updated", changes }]));
  return { ...session, ...changes };
}

/** A session's allow-list: the one that is wanted, less the servers that its parent may not use. */
export async function serversWithin(
  store: Store,
  parentId: string | null,
  wanted: SessionRecord["allowedServers"],
): Promise<SessionRecord["allowedServers"]> {
  const limit = parentId === null ? undefined : (await store.sessions.get(parentId))?.allowedServers;
  return limit ? (wanted ?? limit).filter((name) => limit.includes(name)) : wanted;
}
