import * as database from "idb-keyval";
import type { Attachment } from "../../../src/client/index.ts";
import { Observable, useObservable } from "../../api/observable.ts";
import { remembered } from "../../api/remembered.ts";

export interface Draft {
  text: string;
  attachments: Attachment[];
  /** Changes with the draft, so that sending the same one again, after a lost answer or from two tabs, sends it once. */
  messageId: string;
}

const NO_WORDS = { text: "", messageId: "" };
const wordsOf = (name: string) => remembered(`${name}.draft`, NO_WORDS);

// Attachments are too large for `localStorage`. They are in IndexedDB, which tells no other tab of a change.
const files = new Map<string, Observable<Attachment[]>>();
const channel = new BroadcastChannel("roundhouse.attachments");
channel.onmessage = ({ data: name }: MessageEvent<string>) => void loadFiles(name);

async function loadFiles(name: string): Promise<void> {
  const shown = files.get(name);
  const before = shown?.get();
  const stored = shown && (await database.get<Attachment[]>(name));
  if (shown?.get() === before) shown?.set(stored ?? []);
}

async function saveFiles(name: string, attachments: Attachment[]): Promise<void> {
  // Where the storage is full, older ones must not come back in place of these.
  if (attachments.length > 0) await database.set(name, attachments).catch(() => database.del(name));
  else await database.del(name);
  channel.postMessage(name);
}

function filesOf(name: string): Observable<Attachment[]> {
  const known = files.get(name);
  if (known) return known;
  const shown = new Observable<Attachment[]>([]);
  files.set(name, shown);
  void loadFiles(name);
  return shown;
}

export function draftNamed(name: string): Draft {
  return { ...wordsOf(name).get(), attachments: filesOf(name).get() };
}

export function useDraft(name: string): Draft {
  return { ...useObservable(wordsOf(name)), attachments: useObservable(filesOf(name)) };
}

export function changeDraft(name: string, change: Partial<Draft>): void {
  const { text, attachments } = { ...draftNamed(name), ...change };
  wordsOf(name).set(text || attachments.length > 0 ? { text, messageId: crypto.randomUUID() } : NO_WORDS);
  if (!change.attachments) return;
  filesOf(name).set(attachments);
  void saveFiles(name, attachments);
}

/** Puts a message that was not sent in front of whatever has been typed since. */
export function restoreDraft(name: string, { text, attachments }: Omit<Draft, "messageId">): void {
  const now = draftNamed(name);
  changeDraft(name, {
    text: [text, now.text].filter(Boolean).join("\n\n"),
    attachments: [...attachments, ...now.attachments],
  });
}
