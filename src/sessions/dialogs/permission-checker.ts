import { randomUUID } from "node:crypto";
import type { ConfigSource } from "../../config/config-source.ts";
import type { Dialog, DialogResolution, PermissionQuery, Question, Rule, ToolCall } from "../../contracts/dialogs.ts";
import type { DialogRequest } from "../../contracts/events.ts";
import type { PermissionDecision, QuestionOutcome } from "../../contracts/session-context.ts";
import { describeCall } from "../../contracts/tool-calls.ts";
import type { Lease } from "../../store/store.ts";
import { narrower, projectsOfLine, widestMode } from "../lineage.ts";
import type { OwnerLog } from "../log/owner-log.ts";
import type { AgentCache } from "../runner/agent-cache.ts";
import type { Continuation } from "../runner/continuation.ts";
import type { SessionMode } from "../runner/session-mode.ts";
import type { TurnSummary } from "../runner/turn-summary.ts";
import type { SessionStorage } from "../session-record.ts";
import { ABANDONED } from "./answers.ts";
import { toDecision, toQuestionOutcome } from "./decisions.ts";
import type { DialogWatch } from "./dialog-watch.ts";
import { diffPreview } from "./diff-preview.ts";
import { ruleFor } from "./rules.ts";

const PARENT_IS_PLANNING = "The session that started this one is in plan mode. Give the plan as your reply.";

/** An agent that dies aborts its requests a moment before it is known to be dead, and its dialogs must outlive it. */
const ABANDON_AFTER_MS = 500;

type Deps = SessionStorage & { config: ConfigSource };

export interface CheckedSession {
  lease: Lease;
  log: OwnerLog;
  watch: DialogWatch;
  agents: AgentCache;
  mode: SessionMode;
  /** `continuation` holds the stored answers, while calls are being replayed. */
  turn(): { summary: TurnSummary; continuation?: Continuation } | undefined;
}

/** Decides an agent's requests: by mode, by saved rule, or by a dialog. */
export class PermissionChecker {
  readonly #deps: Deps;
  readonly #session: CheckedSession;
  constructor(deps: Deps, session: CheckedSession) {
    this.#deps = deps;
    this.#session = session;
  }

  async authorize(asked: PermissionQuery, signal?: AbortSignal): Promise<PermissionDecision> {
    const { lease, log, mode, turn } = this.#session;
    const { summary, continuation } = turn() ?? {};
    // A tool that asks by itself does not know who called it.
    const query = { agent: summary?.subagentOf(asked.toolUseId), ...asked };
    const kind = describeCall(query).kind === "exit_plan" ? "plan" : "permission";
    const toolUseId = continuation?.originalId(query.toolUseId) ?? query.toolUseId;
    const resolution =
      continuation?.takeResolution(query) ?? (await this.#decide(kind, { ...query, toolUseId }, signal));
    const decision = toDecision(kind, resolution);
    if (decision.allowed && decision.permissionMode) {
      const { reader } = this.#deps;
      const widest = await widestMode(reader, await reader.get(lease.sessionId));
      if (widest === "plan") return { allowed: false, message: PARENT_IS_PLANNING };
      decision.permissionMode = narrower(decision.permissionMode, widest);
      mode.set(decision.permissionMode);
    }
    // Nothing runs that the log does not show.
    await log.flush();
    return decision;
  }

  async ask(call: ToolCall, questions: Question[], signal?: AbortSignal): Promise<QuestionOutcome> {
    return toQuestionOutcome(
      this.#session.turn()?.continuation?.takeResolution(call) ??
        (await this.#hold({ ...call, ...this.#dialogFields(), kind: "question", questions }, signal)),
    );
  }

  async #decide(kind: "permission" | "plan", query: PermissionQuery, signal?: AbortSignal): Promise<DialogResolution> {
    const { log, mode } = this.#session;
    const { input, via: _, ...diagnostics } = query;
    const session = await mode.refresh();
    const { cwd, permissionMode } = session;
    if (permissionMode === "bypassPermissions") {
      log.emit({ type: "permission_granted", ...diagnostics, by: "bypass" });
      return { outcome: "allowed", permissionMode };
    }
    if (kind === "plan") {
      const plan = typeof input.plan === "string" ? input.plan : "";
      return this.#hold({ ...query, ...this.#dialogFields(), kind, plan }, signal);
    }
    const rule = await ruleFor(query, cwd, permissionMode);
    const projects = await projectsOfLine(this.#deps, session);
    const saved = await Promise.all(projects.map((project) => (rule ? project.rules() : [])));
    const isThisRule = ({ toolName, subject }: Rule): boolean =>
      toolName === rule?.toolName && subject === rule.subject;
    if (saved.every((rules) => rules.some(isThisRule))) {
      log.emit({ type: "permission_granted", ...diagnostics, by: "rule", rule });
      return { outcome: "allowed" };
    }
    const { command } = describeCall(query);
    const diff = await diffPreview(query, cwd);
    // A rule is saved for one project, and would have no effect here unless those above have it too.
    const offered = saved.slice(1).every((rules) => rules.some(isThisRule)) ? rule : undefined;
    return this.#hold({ ...query, ...this.#dialogFields(), kind, command, diff, rule: offered }, signal);
  }

  #dialogFields(): Pick<Dialog, "requestId" | "sessionId" | "deadline"> {
    return {
      requestId: randomUUID(),
      sessionId: this.#session.lease.sessionId,
      deadline: deadlineFromNow(this.#deps.config),
    };
  }

  async #hold(dialog: Dialog, signal?: AbortSignal): Promise<DialogResolution> {
    const { dialogs } = this.#deps.store;
    const { lease, log, watch, agents } = this.#session;
    const { agent } = agents;
    const stillAsking = (): boolean => agent !== undefined && agent === agents.agent && agent.alive;
    if (signal?.aborted) return ABANDONED.resolution;
    const request = { type: `${dialog.kind}_request`, ...dialog } as DialogRequest;
    await log.commit(() => dialogs.open(lease, dialog, [request]));

    let timer: NodeJS.Timeout | undefined;
    const abandon = (): void => {
      timer = setTimeout(() => stillAsking() && watch.settle(dialog, ABANDONED), ABANDON_AFTER_MS);
    };
    if (signal?.aborted) abandon();
    signal?.addEventListener("abort", abandon);
    const resolution = await agents.whileWaiting(watch.wait(dialog));
    signal?.removeEventListener("abort", abandon);
    clearTimeout(timer);

    // An answer that its agent can no longer take stays unspent, for the next one.
    const mine = stillAsking() && !signal?.aborted && (await dialogs.spend(lease, dialog.requestId));
    return mine ? resolution : ABANDONED.resolution;
  }
}

export function deadlineFromNow(config: ConfigSource): number {
  return Date.now() + Math.round(config.current.sessions.dialogTimeout * 1000);
}
