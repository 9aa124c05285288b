import { useEffect, useRef } from "react";
import type { Dialog } from "../../src/client/index.ts";
import { isFocusLost } from "../ui/index.ts";

/**
 * A card never takes the focus from anything, since keys meant for that would answer it. But the focus that goes with
 * an answered card passes to the next one, and after the last to `whenNone`.
 */
export function usePassedFocus(shown: Dialog[], whenNone: () => void): void {
  const ids = shown.map(({ requestId }) => requestId);
  const before = useRef(ids);
  useEffect(() => {
    const goneAt = before.current.findIndex((id) => !ids.includes(id));
    before.current = ids;
    if (goneAt < 0 || !isFocusLost()) return;
    const cards = [...document.querySelectorAll<HTMLElement>("[data-dialog]")];
    const next = cards[goneAt] ?? cards.at(-1);
    if (next) next.focus();
    else whenNone();
  });
}
