import type { Dialog, DialogResolution } from "../../contracts/dialogs.ts";
import type { PermissionDecision, QuestionOutcome } from "../../contracts/session-context.ts";

const DENIALS: Record<Dialog["kind"], string> = {
  permission: "The user denied this call.",
  plan: "The user did not approve the plan. Keep planning.",
  question: "The question could not be asked.",
};

/** Why a call did not run, in words for the model. */
export function refusalText(kind: Dialog["kind"], { outcome, message }: DialogResolution): string {
  if (outcome === "timed_out") return "The request timed out: the user did not answer. This is not a denial.";
  if (outcome === "abandoned") return "The work was stopped before this ran.";
  const refusal = outcome === "cancelled" ? "The user cancelled the question." : DENIALS[kind];
  return message ? `${refusal} Reason: ${message}` : refusal;
}

export function toDecision(kind: Dialog["kind"], resolution: DialogResolution): PermissionDecision {
  if (resolution.outcome !== "allowed") return { allowed: false, message: refusalText(kind, resolution) };
  return kind === "plan"
    ? { allowed: true, permissionMode: resolution.permissionMode ?? "default" }
    : { allowed: true };
}

export function toQuestionOutcome(resolution: DialogResolution): QuestionOutcome {
  const { answers } = resolution;
  return answers ? { answered: true, answers } : { answered: false, message: refusalText("question", resolution) };
}
