import { randomUUID } from "node:crypto";
import { toErrorInfo } from "../../contracts/errors.ts";
import type { EventBody, StoredEventBody } from "../../contracts/events.ts";
import type { PermissionMode } from "../../contracts/sessions.ts";
import type { Agent, EngineExtras, TurnEnd, TurnInput } from "../../engines/engine.ts";
import type { Lease, SessionRecord, TurnRecord } from "../../store/store.ts";
import type { SessionDeps } from "../deps.ts";
import { DialogWatch } from "../dialogs/dialog-watch.ts";
import { PermissionChecker } from "../dialogs/permission-checker.ts";
import { projectFolder } from "../folders.ts";
import { watchFile } from "../history/file-changes.ts";
import { recap } from "../history/recap.ts";
import { heldToParent, isTrusted } from "../lineage.ts";
import { OwnerLog } from "../log/owner-log.ts";
import { loadSession, modelReferenceOf } from "../session-record.ts";
import { AgentCache } from "./agent-cache.ts";
import type { Continuation } from "./continuation.ts";
import { messageOf, unconfirmedMessages } from "./turn-input.ts";
import { TurnRecovery } from "./turn-recovery.ts";
import { CUT_SHORT, TurnSummary } from "./turn-summary.ts";

interface ActiveTurn {
  turnId: string;
  summary: TurnSummary;
  continuation?: Continuation;
  stopRequested: boolean;
  /** As last read during the turn, perhaps while there was no agent yet to tell. */
  permissionMode?: PermissionMode;
}

export interface OwnedSessionHooks {
  extras(): EngineExtras;
  /** There may be something new to do. */
  wake(): void;
  /** The mode has changed, which bears on the sessions below. */
  onModeChange(): void;
  /** A write failed, or the lease is lost. */
  fail(error: unknown): void;
}

/** A session while this host is its owner: runs its turns, one at a time, under one fencing number. */
export class OwnedSession {
  readonly #deps: SessionDeps;
  #session: SessionRecord;
  readonly #hooks: OwnedSessionHooks;
  readonly log: OwnerLog;
  readonly agents: AgentCache;
  readonly recovery: TurnRecovery;
  readonly #watch: DialogWatch;
  readonly #permissions: PermissionChecker;
  #turn: ActiveTurn | undefined;
  /** A turn that the agent began by itself. */
  #unprompted: Promise<unknown> | undefined;
  /** Work in the background counts toward the turn before it. */
  #latestTurnId = "";
  #ending = false;

  constructor(
    deps: SessionDeps,
    readonly lease: Lease,
    session: SessionRecord,
    hooks: OwnedSessionHooks,
  ) {
    this.#deps = deps;
    this.#session = session;
    this.#hooks = hooks;
    const log = new OwnerLog(deps, lease, session.lastSeq, hooks.fail);
    const agents = new AgentCache(deps, hooks.wake);
    const watch = new DialogWatch(deps, hooks.fail);
    this.log = log;
    this.agents = agents;
    this.#watch = watch;
    this.recovery = new TurnRecovery(deps, { lease, log, watch }, hooks.wake);
    this.#permissions = new PermissionChecker(deps, {
      lease,
      log,
      watch,
      agents,
      continuation: () => this.#turn?.continuation,
    });
  }

  get inTurn(): boolean {
    return this.#turn !== undefined;
  }

  /** Does all that can be done now. True if the session must stay held: a dialog waits, or background work runs. */
  async work(): Promise<boolean> {
    while (!this.#ending) {
      await this.#unprompted;
      const open = await this.#deps.store.turns.list(this.lease.sessionId, "open");
      if (this.#unprompted) continue;
      const next = await this.recovery.next(open);
      if (next === "waiting") return true;
      if (!next) return this.agents.agent?.hasBackgroundWork ?? false;
      await this.#run(next.turn, next.continuation);
    }
    return false;
  }

  /** Takes up what others have stored meanwhile: answers, a request to stop, a change of mode. */
  async refresh(): Promise<void> {
    const turn = this.#turn;
    const { store } = this.#deps;
    await this.#watch.refresh();
    if (!turn) return;
    if (!turn.stopRequested && (await store.turns.get(this.lease.sessionId, turn.turnId))?.stopRequested) {
      turn.stopRequested = true;
      if (this.#turn === turn) this.agents.agent?.interrupt();
    }
    const { modesNoted } = this.agents;
    await this.log.flush();
    const { permissionMode } = await heldToParent(this.#deps, await loadSession(store, this.lease.sessionId));
    // The agent has changed its mode meanwhile, as when a plan is approved, so what was read is out of date.
    if (modesNoted !== this.agents.modesNoted) return this.refresh();
    turn.permissionMode = permissionMode;
    // An agent that does not answer is ending, and the next one starts in the stored mode.
    await this.agents.setPermissionMode(permissionMode).catch(() => {});
  }

  /** Ends the agent. A running turn is interrupted, and its dialogs stay open for the next owner. */
  async end(): Promise<void> {
    this.#ending = true;
    await this.agents.close();
    this.#watch.detach();
    await this.#unprompted;
  }

  /** Deleted from another process, a session's agent here still writes its own files once more as it ends. */
  async forgetIfDeleted(): Promise<void> {
    const { store, engines } = this.#deps;
    const { engine, sessionId, conversationId } = this.#session;
    if (!(await store.sessions.get(sessionId))) await engines.get(engine).forget(sessionId, conversationId);
  }

  async #run(record: TurnRecord, continuation?: Continuation): Promise<void> {
    const { store, engines } = this.#deps;
    const summary = continuation ? await TurnSummary.load(store.events, record.sessionId) : new TurnSummary();
    try {
      await this.agents.beginTurn(engines.get(this.#session.engine));
      this.#session = { ...(await loadSession(store, record.sessionId)), ...record.changes };
      if (this.#ending || this.#unprompted) return;
      const turn: ActiveTurn = { turnId: record.turnId, summary, continuation, stopRequested: false };
      this.#turn = turn;
      if (!(await this.#start(turn, record))) return;
      if (record.changes?.permissionMode) this.#hooks.onModeChange();
      const end = await this.#prompt(turn, record).catch(
        (error: unknown): TurnEnd => ({ outcome: "failed", text: "", error: toErrorInfo(error), checkpoint: null }),
      );
      await this.#finish(turn, end);
    } finally {
      if (this.#turn?.turnId === record.turnId) this.#turn = undefined;
      if (!this.#turn) this.agents.endTurn();
    }
  }

  #start(turn: ActiveTurn, { cause, changes }: Pick<TurnRecord, "cause" | "changes">): Promise<unknown> {
    const { turnId } = turn;
    const { model, permissionMode } = this.#session;
    this.#latestTurnId = turnId;
    const started: StoredEventBody = { type: "turn_started", turnId, cause, model, permissionMode };
    turn.summary.observe(started);
    const events: StoredEventBody[] = changes ? [{ type: "session_updated", changes }, started] : [started];
    return this.log.commit(() => this.#deps.store.turns.start(this.lease, turnId, events));
  }

  async #prompt(turn: ActiveTurn, record: TurnRecord): Promise<TurnEnd> {
    const { store } = this.#deps;
    const { continuation } = turn;
    const [agent, unconfirmed] = await Promise.all([
      this.#agentFor(turn),
      unconfirmedMessages(store, record.sessionId),
    ]);
    const message: TurnInput["message"] = continuation
      ? { messageId: turn.turnId, text: continuation.text, attachments: [], origin: "remote" }
      : await messageOf(store, record);
    await this.#unprompted;
    if (this.#ending) await this.agents.close();
    if (this.#ending || turn.stopRequested) return CUT_SHORT;
    if (continuation) await this.recovery.spend(continuation, turn.summary);
    const input = { message, unconfirmed, replay: continuation?.replay ?? [] };
    const end = await agent.runTurn(input);
    if (!end.unheard || this.#ending) return end;
    const successor = await this.#agentFor(turn);
    if (this.#ending) await this.agents.close();
    return this.#ending || turn.stopRequested ? CUT_SHORT : successor.runTurn(input);
  }

  async #agentFor(turn: ActiveTurn): Promise<Agent> {
    const agent = await this.#launch();
    if (turn.permissionMode) await this.agents.setPermissionMode(turn.permissionMode);
    return agent;
  }

  async #launch(): Promise<Agent> {
    const { store, engines } = this.#deps;
    const { lease } = this;
    const session = await heldToParent(this.#deps, this.#session);
    const { sessionId } = session;
    const cwd = await projectFolder(session.cwd, "If the project has moved, give the session its new folder.");
    const [trusted] = await Promise.all([isTrusted(store, { ...session, cwd }), this.#deps.tools.refresh(sessionId)]);
    return this.agents.agentFor(engines.get(session.engine), {
      ...this.#hooks.extras(),
      roleOptions: await this.#deps.roleOptionsOf(session),
      context: {
        sessionId,
        cwd,
        trusted,
        emit: (event) => this.#emit(event),
        recorded: () => this.log.flush(),
        // A tool that asks by itself does not know who called it.
        authorize: (query, signal) =>
          this.#permissions.authorize({ agent: this.#turn?.summary.subagentOf(query.toolUseId), ...query }, signal),
        ask: (call, questions, signal) => this.#permissions.ask(call, questions, signal),
        watchFile: async (path) => {
          const changed = await watchFile(this.#deps, sessionId, this.#latestTurnId, path);
          return (toolUseId) => changed(toolUseId).then((event) => event && this.#emit(event));
        },
      },
      lease,
      model: modelReferenceOf(session),
      effort: session.effort ?? undefined,
      permissionMode: session.permissionMode,
      conversationId: session.conversationId,
      saveConversationId: async (conversationId) => {
        await this.log.commit(() => store.sessions.update(lease, { conversationId }, []));
        this.#session = { ...this.#session, conversationId };
      },
      recap: () => recap(store, sessionId),
      onUnpromptedTurn: (end) => this.#adopt(end),
    });
  }

  #emit(original: EventBody): void {
    const turn = this.#turn;
    const event = turn?.continuation ? turn.continuation.relabel(original, turn.summary) : original;
    if (!event) return;
    turn?.summary.observe(event);
    this.log.emit(event);
    if (event.type === "session_updated" && event.changes.permissionMode) {
      this.agents.noteMode(event.changes.permissionMode);
      this.log.flush().then(this.#hooks.onModeChange, this.#hooks.fail);
    }
  }

  /** Records a turn that the agent began by itself. If another is just starting, the two are recorded as one. */
  #adopt(end: Promise<TurnEnd>): void {
    const done = (): void => {
      this.#unprompted = undefined;
      this.#hooks.wake();
    };
    this.#unprompted = (this.#turn ? end : this.#recordUnprompted(end)).catch(this.#hooks.fail).finally(done);
    this.#hooks.wake();
  }

  async #recordUnprompted(end: Promise<TurnEnd>): Promise<void> {
    const { store, engines } = this.#deps;
    const record = { turnId: randomUUID(), cause: "background", changes: null } as const;
    const turn: ActiveTurn = { turnId: record.turnId, summary: new TurnSummary(), stopRequested: false };
    this.#turn = turn;
    void this.agents.beginTurn(engines.get(this.#session.engine));
    try {
      void this.log.commit(() => store.turns.enqueue(this.lease.sessionId, record, []));
      await this.#start(turn, record);
      await this.#finish(turn, await end);
    } finally {
      this.#turn = undefined;
      this.agents.endTurn();
    }
  }

  async #finish(turn: ActiveTurn, end: TurnEnd): Promise<void> {
    const agentAlive = this.agents.agent?.alive ?? false;
    this.#watch.detach();
    turn.summary.stopClock();
    const keepDialogs = end.outcome === "interrupted" && !turn.stopRequested && !agentAlive;
    await this.recovery.closeTurn(turn.turnId, turn.summary, end, { keepDialogs, agentAlive });
  }
}
