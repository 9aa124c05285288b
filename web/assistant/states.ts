import type { DelegatedSession } from "../../src/contracts/assistant.ts";
import type { Tone } from "../ui/index.ts";

/** How a session that was handed work stands. */
export const STATES = {
  queued: { label: "Queued", tone: "neutral" },
  running: { label: "Working", tone: "accent" },
  waiting: { label: "Needs you", tone: "warning" },
  background: { label: "In the background", tone: "accent" },
  completed: { label: "Finished", tone: "success" },
  interrupted: { label: "Stopped", tone: "neutral" },
  failed: { label: "Failed", tone: "danger" },
} satisfies Record<string, { label: string; tone: Tone }>;
export type State = keyof typeof STATES;

export function isAtWork({ status, background }: DelegatedSession): boolean {
  return status !== "idle" || background.length > 0;
}

export function stateOf({ status, background, outcome }: DelegatedSession): State | null {
  if (status !== "idle") return status;
  return background.length > 0 ? "background" : outcome;
}
