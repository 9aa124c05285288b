import { useEffect, useRef } from "react";
import { useHostEvents } from "../api/host-stream.ts";
import { refresh } from "../api/queries.ts";

/** The ledger is written in batches, a little after the events. */
const SETTLE_MS = 1000;

/** Keeps the figures on a page up to date while one session, or any, is at work. */
export function useFreshLedger(sessionId?: string): void {
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  const behind = useRef(false);
  function catchUp(): void {
    timer.current = behind.current ? setTimeout(catchUp, SETTLE_MS) : undefined;
    behind.current = false;
    void refresh("usage:summary", "usage:totals", "inspector:listRequests");
  }
  useHostEvents((event) => {
    if ((event.type !== "usage" && event.type !== "result") || (sessionId && event.sessionId !== sessionId)) return;
    behind.current = true;
    if (timer.current === undefined) catchUp();
  });
  useEffect(() => () => clearTimeout(timer.current), []);
}
