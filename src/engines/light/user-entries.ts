import { randomUUID } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { UserMessage } from "../../contracts/sessions.ts";
import type { RequestBlock } from "../../gateway/formats/messages.ts";
import { attachmentBlock } from "../attachments.ts";
import { clip } from "./clip.ts";
import { commandIn } from "./commands.ts";
import { attachmentFolder } from "./files/project.ts";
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

async function toEntry(state: AgentState, { messageId, text, attachments }: UserMessage, room: number): Promise<Entry> {
  const save = (name: string, bytes: Buffer): Promise<string> => saveAttachment(state, name, bytes);
  const limits = { pdf: state.route.routing.model.pdf, maxInlineBytes: room / attachments.length, save };
  const content: RequestBlock[] = await Promise.all(attachments.map((file) => attachmentBlock(file, limits)));
  const shown = clip(text, room * 2);
  if (text.trim() !== "") content.push({ type: "text", text: shown });
  if (shown !== text) {
    content.push({ type: "text", text: `The whole message is in ${await save("message.txt", Buffer.from(text))}` });
    state.warn("message_too_long", "A message is too long for this model's window, so it is given as a file to read.");
  }
  return newEntry("user", content, { messageIds: [messageId] });
}

async function saveAttachment({ services, launch }: AgentState, name: string, bytes: Buffer): Promise<string> {
  const folder = attachmentFolder(services.home, launch.context.sessionId);
  const path = join(folder, `${randomUUID().slice(0, 8)}-${name.replace(/[^\p{L}\p{N}._-]/gu, "_").slice(-60)}`);
  await mkdir(folder, { recursive: true });
  await writeFile(path, bytes, { mode: 0o600 });
  return path;
}
