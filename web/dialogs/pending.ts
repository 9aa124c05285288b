import { navigate } from "wouter/use-browser-location";
import type { Dialog, SessionEvent } from "../../src/client/index.ts";
import { kindOf } from "../../src/contracts/dialog-kinds.ts";
import { isDialogRequest } from "../../src/contracts/event-types.ts";
import { call } from "../api/client.ts";
import { isLeadingTab, onHostEvent } from "../api/host-stream.ts";
import { useCommand } from "../api/queries.ts";
import { remembered } from "../api/remembered.ts";
import { sessionPath, titleOf } from "../chat/sessions.ts";

export const notifications = remembered("notifications", false);

/** The open dialogs of every session, the oldest first. */
export function useDialogs(): Dialog[] {
  return useCommand("agent:listDialogs", {}).data?.dialogs ?? [];
}

export function mayNotify(): boolean {
  return "Notification" in window && Notification.permission === "granted";
}

function newsOf(event: SessionEvent): string | undefined {
  if (isDialogRequest(event)) return kindOf(event).news(event);
  if (event.type === "result" && event.outcome !== "interrupted") return event.ok ? "Finished" : "Failed";
  return undefined;
}

/** One tab tells the desktop when a session needs the user, or ends its turn, while they are elsewhere. */
export function startNotifying(): void {
  const shown = new Map<string, Notification>();
  onHostEvent(async (event) => {
    const { sessionId } = event;
    if (event.type === "dialog_resolved") shown.get(sessionId)?.close();
    const body = newsOf(event);
    if (!body || !notifications.get() || !mayNotify() || !isLeadingTab() || document.hasFocus()) return;
    const session = await call("agent:getSession", { sessionId }).catch(() => undefined);
    shown.get(sessionId)?.close();
    const notification = new Notification(titleOf(session), { body });
    shown.set(sessionId, notification);
    notification.onclick = () => {
      focus();
      navigate(sessionPath(sessionId));
    };
  });
}
