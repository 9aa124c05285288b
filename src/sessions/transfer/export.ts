import { conversationOf } from "../../contracts/conversation.ts";
import { parseInput } from "../../contracts/errors.ts";
import { type ExportFormat, exportFormatSchema } from "../../contracts/transfer.ts";
import type { EngineDispatcher } from "../../engines/dispatcher.ts";
import { readAllEvents } from "../log/read-events.ts";
import { modelReferenceOf, type SessionStorage } from "../session-record.ts";
import { writeExportFile } from "./export-file.ts";
import { toMarkdown } from "./markdown.ts";
import { portable } from "./portable.ts";

/** The conversation as it stands: without messages that are queued, withdrawn or edited away. */
export async function exportSession(
  deps: SessionStorage & { engines: EngineDispatcher },
  sessionId: string,
  format: ExportFormat,
): Promise<string> {
  const { store, reader, engines } = deps;
  const session = await reader.get(sessionId);
  const { turns } = conversationOf(await readAllEvents(store.events, sessionId));
  if (parseInput(exportFormatSchema, format, "export format") === "markdown") return toMarkdown(session, turns);

  const { title, cwd, effort, engine, conversationId } = session;
  const copy = conversationId ? await engines.get(engine).branch({ sessionId, cwd, conversationId }) : undefined;
  const records = (await store.turns.list(sessionId, "all")).filter(({ outcome }) => outcome !== "discarded");
  return writeExportFile({
    title,
    cwd,
    model: modelReferenceOf(session),
    effort,
    engine,
    planning: session.permissionMode === "plan",
    turns,
    checkpoints: new Map(records.flatMap(({ turnId, checkpoint }) => (checkpoint ? [[turnId, checkpoint]] : []))),
    threads: portable(engine, copy?.transcripts ?? []),
  });
}
