import type { Dialog, PermissionAnswer, QuestionAnswer } from "../../contracts/dialogs.ts";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { SessionRunners } from "../runner/session-runners.ts";
import type { SessionStorage } from "../session-record.ts";
import { readAnswer, settle } from "./answers.ts";
import type { Responders } from "./responders.ts";

type Deps = SessionStorage & { responders: Responders; runners: SessionRunners };

/** The dialogs of every session, whichever process runs it. */
export class Dialogs {
  readonly #deps: Deps;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** The pending ones, oldest first. */
  async list(sessionId?: string): Promise<Dialog[]> {
    const records = await this.#deps.reader.unspentDialogs(sessionId);
    return records.filter(({ resolution }) => !resolution).map(({ dialog }) => dialog);
  }

  /** Answers a permission request or a plan. Throws `conflict` if another answer came first. */
  respondPermission(requestId: string, answer: PermissionAnswer): Promise<void> {
    return this.#respond(requestId, "permission", answer);
  }

  respondQuestion(requestId: string, answer: QuestionAnswer): Promise<void> {
    return this.#respond(requestId, "question", answer);
  }

  /** Says that the caller will answer dialogs, so that they wait. Returns the way to stop. */
  attend(): () => void {
    return this.#deps.responders.attend();
  }

  async #respond(requestId: string, form: "permission" | "question", answer: unknown): Promise<void> {
    const { reader } = this.#deps;
    const dialog = (await reader.dialog(requestId))?.dialog;
    if (!dialog) throw new RoundhouseError("not_found", `There is no dialog ${requestId}`);
    if ((dialog.kind === "question") !== (form === "question")) {
      throw new RoundhouseError("invalid_input", `Dialog ${requestId} is a ${dialog.kind}, not a ${form}`);
    }
    if (!(await settle(this.#deps, dialog, readAnswer(dialog, answer)))) {
      const outcome = (await reader.dialog(requestId))?.resolution?.outcome.replace("_", " ");
      throw new RoundhouseError("conflict", `This dialog is no longer open (${outcome})`);
    }
    this.#deps.runners.wake(dialog.sessionId);
  }
}
