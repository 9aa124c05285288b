import type { UserMessage } from "../../contracts/sessions.ts";
import { messageBlocks } from "../attachments.ts";
import { commandIn } from "./commands.ts";
import { savedFilesOf } from "./files/project.ts";
import type { AgentState } from "./setup.ts";
import { type Entry, newEntry, type Transcript } from "./transcript.ts";

/** What the transcript lacks of `messages`, after a recap of the chat if the transcript is lost. */
export async function missingEntries(
  state: AgentState,
  transcript: Transcript,
  messages: UserMessage[],
  room: number,
): Promise<Entry[]> {
  const recap = transcript.entries.length === 0 ? await state.launch.recap() : "";
  const opening = `The conversation so far, restored from its log:\n\n<conversation>\n${recap}\n</conversation>`;
  const missing = messages.filter((message) => !commandIn(message) && !transcript.holds(message.messageId));
  const entries = await Promise.all(missing.map((message) => toEntry(state, message, room)));
  return recap ? [newEntry("user", opening), ...entries] : entries;
}

async function toEntry(state: AgentState, message: UserMessage, room: number): Promise<Entry> {
  const content = await messageBlocks(message, {
    pdf: state.route.routing.model.pdf,
    maxInlineBytes: room,
    maxTextBytes: room * 2,
    excerptBytes: room * 2,
    files: savedFilesOf(state.services, state.launch.context.sessionId),
    warn: (code, text) => state.warn(code, text),
  });
  return newEntry("user", content, { messageIds: [message.messageId] });
}
