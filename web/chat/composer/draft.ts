import type { Attachment } from "../../../src/client/index.ts";
import { Observable } from "../../api/observable.ts";

export interface Draft {
  text: string;
  attachments: Attachment[];
  /** Changes with the draft, so that sending the same one again after a lost answer sends it once. */
  messageId: string;
}

const storageKey = (name: string): string => `roundhouse.draft.${name}`;
const drafts = new Map<string, Observable<Draft>>();

/** Its text outlives the tab. Attachments are too large for the browser's storage, and last until a reload. */
export function draftNamed(name: string): Observable<Draft> {
  const text = localStorage.getItem(storageKey(name)) ?? "";
  const draft = drafts.get(name) ?? new Observable<Draft>({ text, attachments: [], messageId: crypto.randomUUID() });
  drafts.set(name, draft);
  return draft;
}

export function changeDraft(name: string, change: Partial<Draft>): void {
  const draft = draftNamed(name);
  draft.set({ ...draft.get(), ...change, messageId: crypto.randomUUID() });
  try {
    if (change.text) localStorage.setItem(storageKey(name), change.text);
    else if (change.text === "") localStorage.removeItem(storageKey(name));
  } catch {
    // The storage is full. An older text must not come back in place of this one.
    localStorage.removeItem(storageKey(name));
  }
}

/** Puts a message that was not sent in front of whatever has been typed since. */
export function restoreDraft(name: string, { text, attachments }: Omit<Draft, "messageId">): void {
  const now = draftNamed(name).get();
  changeDraft(name, {
    text: [text, now.text].filter(Boolean).join("\n\n"),
    attachments: [...attachments, ...now.attachments],
  });
}

export function forgetDraft(name: string): void {
  changeDraft(name, { text: "", attachments: [] });
}
