import { kindOf } from "../../contracts/dialog-kinds.ts";
import {
  type Dialog,
  type DialogResolution,
  permissionAnswerSchema,
  questionAnswerSchema,
  type Rule,
} from "../../contracts/dialogs.ts";
import { parseInput, RoundhouseError } from "../../contracts/errors.ts";
import { projectOf } from "../project.ts";
import type { SessionStorage } from "../session-record.ts";

export interface ResolvedAnswer {
  resolution: DialogResolution;
  remember?: Rule;
}

export const ABANDONED: ResolvedAnswer = { resolution: { outcome: "abandoned" } };

/** Checks a person's answer against the dialog that it is for. */
export function readAnswer(dialog: Dialog, input: unknown): ResolvedAnswer {
  if (dialog.kind === "question") {
    const answer = parseInput(questionAnswerSchema, input, "answer");
    if ("cancelled" in answer) return { resolution: { outcome: "cancelled", message: answer.message } };
    const entries = dialog.questions.map(({ question }) => {
      const given = Object.hasOwn(answer.answers, question) ? answer.answers[question] : undefined;
      if (given?.some((text) => text.trim() !== "")) return [question, given] as const;
      throw new RoundhouseError("invalid_input", `"${question}" has no answer`, {
        remedy: "Answer every question, under its exact text, or cancel.",
      });
    });
    return { resolution: { outcome: "answered", answers: Object.fromEntries(entries) } };
  }
  const { behavior, message, remember, permissionMode } = parseInput(permissionAnswerSchema, input, "answer");
  if (behavior === "deny") return { resolution: { outcome: "denied", message } };
  if (kindOf(dialog).setsMode) return { resolution: { outcome: "allowed", permissionMode } };
  const rule = remember && "rule" in dialog ? dialog.rule : undefined;
  if (remember && !rule) {
    throw new RoundhouseError("invalid_input", "No rule can be remembered for this call", {
      remedy: "Allow it once.",
    });
  }
  return { resolution: { outcome: "allowed" }, remember: rule };
}

/** False if another answer came first. */
export async function settle(
  { store, reader, feed }: SessionStorage,
  { requestId, sessionId }: Pick<Dialog, "requestId" | "sessionId">,
  { resolution, remember }: ResolvedAnswer,
): Promise<boolean> {
  const event = { type: "dialog_resolved" as const, requestId, ...resolution };
  const rule = remember && { ...remember, cwd: (await projectOf(store, (await reader.get(sessionId)).cwd)).root };
  const events = await store.dialogs.resolve(requestId, resolution, [event], rule);
  feed.publish(events);
  return events !== undefined;
}
