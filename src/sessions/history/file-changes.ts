import { hash } from "node:crypto";
import { rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { RoundhouseError, toErrorInfo } from "../../contracts/errors.ts";
import type { BodyOf } from "../../contracts/events.ts";
import type { Logger } from "../../contracts/logger.ts";
import { decodeText, readPlainFile, replaceContents } from "../../engines/text-file.ts";
import type { FileChange, Store } from "../../store/store.ts";
import { contains, realTarget } from "../../tools/files/paths.ts";
import { PROJECT_MOVED, projectFolder } from "../folders.ts";
import type { SessionStorage } from "../session-record.ts";
import { fileEventsOf } from "./overview.ts";

const DIFF_TIMEOUT_MS = 500;
const MAX_DIFF_CHARACTERS = 200_000;

type Contents = Buffer | undefined;

function digestOf(contents: Contents): string {
  return contents ? hash("sha256", contents) : "absent";
}

/** Null for a file that is too large or cannot be read. */
function contentsOf(path: string): Promise<Contents | null> {
  return readPlainFile(path).catch(() => null);
}

async function describe(earlier: Contents, later: Contents): Promise<Pick<BodyOf<"file_changed">, "diff" | "lines">> {
  const [before, after] = [earlier, later].map((contents) => (contents ? decodeText(contents)?.text : ""));
  if (before === undefined || after === undefined) return {};
  const { structuredPatch, formatPatch, OMIT_HEADERS } = await import("diff");
  const patch = structuredPatch("", "", before, after, undefined, undefined, { context: 3, timeout: DIFF_TIMEOUT_MS });
  if (!patch) return {};
  const count = (sign: string): number =>
    patch.hunks.flatMap(({ lines }) => lines).filter(([first]) => first === sign).length;
  const diff = formatPatch(patch, OMIT_HEADERS);
  return { lines: { added: count("+"), removed: count("-") }, ...(diff.length <= MAX_DIFF_CHARACTERS && { diff }) };
}

/** Reads a file that is about to be written. What it returns stores the change, and gives its event if there was one. */
export async function watchFile(
  { store, logger }: { store: Store; logger: Logger },
  { sessionId, cwd }: { sessionId: string; cwd: string },
  turnId: string,
  file: string,
) {
  const path = await realTarget(file).catch(() => file);
  const earlier = await contentsOf(path);
  return async (toolUseId: string): Promise<BodyOf<"file_changed"> | undefined> => {
    const event = { type: "file_changed", turnId, toolUseId, path, created: earlier === undefined } as const;
    const later = await contentsOf(path);
    if (earlier === null || later === null) return event;
    const [earlierDigest, laterDigest] = [digestOf(earlier), digestOf(later)];
    if (earlierDigest === laterDigest) return undefined;
    await store.fileChanges
      .add(sessionId, turnId, { path, cwd, earlier: earlier?.toString("base64") ?? null, laterDigest }, earlierDigest)
      .catch((err: unknown) => logger.warn({ err, sessionId }, "a file's earlier contents were not saved"));
    return { ...event, ...(await describe(earlier, later)) };
  };
}

function earlierOf({ earlier }: FileChange): Contents {
  return earlier === null ? undefined : Buffer.from(earlier, "base64");
}

/** Where a changed file is now: one of the project goes along when the session is given another folder. */
function pathIn(project: string, { path, cwd }: FileChange): string {
  return cwd !== null && contains(cwd, path) ? join(project, relative(cwd, path)) : path;
}

async function isUntouched(change: FileChange): Promise<boolean> {
  const now = (await realTarget(change.path)) === change.path ? await contentsOf(change.path) : null;
  return now !== null && [change.laterDigest, digestOf(earlierOf(change))].includes(digestOf(now));
}

async function restore(change: FileChange): Promise<void> {
  const earlier = earlierOf(change);
  await (earlier ? replaceContents(change.path, earlier) : rm(change.path, { force: true })).catch((cause: unknown) => {
    throw new RoundhouseError("storage", `Cannot restore ${change.path}: ${toErrorInfo(cause).message}`, { cause });
  });
}

/** Puts files back as they were before a turn. If any has been changed since, none is touched. */
export async function undoFiles(
  { store, reader, feed }: SessionStorage,
  sessionId: string,
  turnId: string,
  only?: string[],
): Promise<void> {
  if ((await store.turns.list(sessionId, "open")).length > 0) {
    throw new RoundhouseError("conflict", "Files cannot be restored while the session is working", {
      remedy: "Stop it, or wait until it has finished.",
    });
  }
  const cwd = await projectFolder((await reader.get(sessionId)).cwd, PROJECT_MOVED);
  const changes = (await store.fileChanges.list(sessionId, turnId))
    .map((change) => ({ ...change, recorded: change.path, path: pathIn(cwd, change) }))
    .filter(({ recorded, path }) => only?.some((each) => each === recorded || each === path) ?? true);
  const found = new Set(changes.flatMap(({ recorded, path }) => [recorded, path]));
  const listed = (await fileEventsOf(store, sessionId, turnId)).flatMap((event) =>
    event.type === "file_changed" ? event.path : [],
  );
  const missing = [...new Set(only ?? listed)].filter((path) => !found.has(path));
  if (missing.length > 0) {
    throw new RoundhouseError("not_found", `Nothing was undone: there is no earlier copy of ${missing.join(", ")}`, {
      remedy: "Copies are kept of files up to 16 MB, and do not travel with an export.",
    });
  }
  const touched: string[] = [];
  for (const change of changes) if (!(await isUntouched(change))) touched.push(change.path);
  if (touched.length > 0) {
    throw new RoundhouseError(
      "conflict",
      `Nothing was undone: that would overwrite other changes to ${touched.join(", ")}`,
      {
        remedy: "Undo later turns first, or undo the other files one at a time.",
      },
    );
  }
  const paths: string[] = [];
  try {
    for (const change of changes) {
      await restore(change);
      paths.push(change.recorded);
    }
  } finally {
    if (paths.length > 0)
      feed.publish(await store.sessions.update(sessionId, {}, [{ type: "files_restored", turnId, paths }]));
  }
}
