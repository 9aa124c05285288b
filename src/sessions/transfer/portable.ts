import { isJsonObject, type JsonObject } from "../../contracts/json.ts";
import type { EngineName } from "../../contracts/sessions.ts";
import type { Thread } from "./portable-session.ts";

const THREAD_NAME = /^(subagents\/agent-[\w-]{1,100})?$/;
const LINKS = ["uuid", "parentUuid", "logicalParentUuid", "isSidechain", "agentId", "sessionId", "timestamp"];

/** What is kept of each type of entry. */
const FIELDS = new Map<unknown, string[]>([
  ["user", ["message", "isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "sourceToolAssistantUUID"]],
  ["assistant", ["message", "isApiErrorMessage"]],
  ["system", ["subtype", "content", "level", "isMeta", "compactMetadata"]],
  ["attachment", ["attachment", "rendered", "renderedRole"]],
  ["agent_metadata", ["agentType", "description", "toolUseId"]],
]);

/** Attachments that are part of what was said. The others describe a machine or a mode, and the SDK makes them anew. */
const SAID = new Set<unknown>(["file", "directory", "queued_command", "selected_lines_in_ide", "invoked_skills"]);

/**
 * The conversation alone. The SDK also keeps state in a transcript and takes it up on resume: a mode, a worktree to
 * enter, the name of a plan file to write. None of that may come from a file.
 */
export function portable(engine: EngineName, threads: Thread[]): Thread[] {
  if (engine !== "claude-sdk") return threads.map(({ subpath, entries }) => ({ subpath, entries }));
  return threads
    .filter(({ subpath }) => THREAD_NAME.test(subpath))
    .map(({ subpath, entries }) => ({ subpath, entries: entries.flatMap(portableEntry) }));
}

function portableEntry(entry: JsonObject): JsonObject[] {
  const { type, attachment, uuid } = entry;
  const fields = FIELDS.get(type);
  const isSaid = type !== "attachment" || (isJsonObject(attachment) && SAID.has(attachment.type));
  if (fields && isSaid) return [pick(entry, ["type", ...LINKS, ...fields])];
  // Later entries and checkpoints name this one, so a blank holds its place.
  const blank = { type: "system", subtype: "informational", level: "info", content: "" };
  return uuid === undefined ? [] : [{ ...blank, ...pick(entry, LINKS) }];
}

function pick(entry: JsonObject, fields: string[]): JsonObject {
  return Object.fromEntries(fields.filter((field) => field in entry).map((field) => [field, entry[field]]));
}
