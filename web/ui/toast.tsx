import { Bell, CircleCheck, X } from "lucide-react";
import type { ReactNode } from "react";
import { Observable, useObservable } from "../api/observable.ts";
import { IconButton } from "./button.tsx";
import { ErrorNote } from "./surfaces.tsx";

const CONFIRMATION_MS = 4000;

const shown = new Observable<{ text?: string; isNews?: boolean; error?: unknown } | undefined>(undefined);

/** Confirms that something was done. News may be bad, so it gets no tick. */
export function toast(text: string, { isNews = false } = {}): void {
  const mine = { text, isNews };
  shown.set(mine);
  setTimeout(() => shown.get() === mine && shown.set(undefined), CONFIRMATION_MS);
}

/** Stays until it is dismissed or replaced, so that there is time to read the remedy. */
export function toastError(error: unknown): void {
  shown.set({ error });
}

export function Toaster(): ReactNode {
  const { text, isNews, error } = useObservable(shown) ?? {};
  return (
    <div aria-live="polite" className="pointer-events-auto fixed top-14 right-3 z-60 ml-3 max-w-sm *:shadow-float">
      {text && (
        <p className="flex items-center gap-2 rounded-lg border bg-raised px-3 py-2.5">
          {isNews ? <Bell className="text-muted" /> : <CircleCheck className="text-success" />}
          {text}
        </p>
      )}
      {error !== undefined && (
        <div className="relative rounded-lg">
          <ErrorNote error={error} className="pr-10" />
          <IconButton
            icon={X}
            label="Dismiss"
            size="sm"
            className="absolute top-2 right-2"
            onClick={() => shown.set(undefined)}
          />
        </div>
      )}
    </div>
  );
}
