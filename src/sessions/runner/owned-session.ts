import { randomUUID } from "node:crypto";
import { toErrorInfo } from "../../contracts/errors.ts";
import type { EventBody, StoredEventBody } from "../../contracts/events.ts";
import type { EngineDispatcher } from "../../engines/dispatcher.ts";
import type { Agent, TurnEnd, TurnInput } from "../../engines/engine.ts";
import type { Lease, SessionRecord, TurnRecord } from "../../store/store.ts";
import { DialogWatch, type DialogWatchDeps } from "../dialogs/dialog-watch.ts";
import { PermissionChecker } from "../dialogs/permission-checker.ts";
import { OwnerLog } from "../log/owner-log.ts";
import { AgentCache, type AgentCacheDeps } from "./agent-cache.ts";
import type { AgentLauncher } from "./agent-launcher.ts";
import type { Continuation } from "./continuation.ts";
import { SessionMode } from "./session-mode.ts";
import { messageOf, unconfirmedMessages } from "./turn-input.ts";
import { TurnRecovery } from "./turn-recovery.ts";
import { CUT_SHORT, TurnSummary } from "./turn-summary.ts";

export type OwnedSessionDeps = DialogWatchDeps &
  AgentCacheDeps & { engines: EngineDispatcher; launcher: AgentLauncher };

interface ActiveTurn {
  turnId: string;
  summary: TurnSummary;
  continuation?: Continuation;
  stopRequested: boolean;
}

export interface OwnedSessionHooks {
  /** There may be something new to do. */
  wake(): void;
  /** The mode has changed, which bears on the sessions below. */
  onModeChange(): void;
  /** A write failed, or the lease is lost. */
  fail(error: unknown): void;
}

/** A session while this host is its owner: runs its turns, one at a time, under one fencing number. */
export class OwnedSession {
  readonly #deps: OwnedSessionDeps;
  #session: SessionRecord;
  readonly #hooks: OwnedSessionHooks;
  readonly log: OwnerLog;
  readonly agents: AgentCache;
  readonly recovery: TurnRecovery;
  readonly #watch: DialogWatch;
  readonly #mode: SessionMode;
  readonly #permissions: PermissionChecker;
  #turn: ActiveTurn | undefined;
  /** A turn that the agent began by itself. */
  #unprompted: Promise<unknown> | undefined;
  #latestTurnId = "";
  #ending = false;

  constructor(
    deps: OwnedSessionDeps,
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
    const mode = new SessionMode(deps, session, { log, agents, onStored: hooks.onModeChange });
    this.log = log;
    this.agents = agents;
    this.#watch = watch;
    this.recovery = new TurnRecovery(deps, { lease, log, watch }, hooks.wake);
    this.#mode = mode;
    this.#permissions = new PermissionChecker(deps, { lease, log, watch, agents, mode, turn: () => this.#turn });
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
    await this.#watch.refresh();
    const stored = turn && (await this.#deps.reader.turn(this.lease.sessionId, turn.turnId));
    if (turn && stored?.stopRequested && !turn.stopRequested) {
      turn.stopRequested = true;
      if (this.#turn === turn) this.agents.agent?.interrupt();
    }
    if (turn || this.agents.agent?.hasBackgroundWork) await this.#mode.refresh();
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
    const { reader, engines } = this.#deps;
    const { engine, sessionId, conversationId } = this.#session;
    if (!(await reader.find(sessionId))) await engines.get(engine).forget(sessionId, conversationId);
  }

  async #run(record: TurnRecord, continuation?: Continuation): Promise<void> {
    const { store, reader, engines } = this.#deps;
    const summary = continuation ? await TurnSummary.load(store.events, record.sessionId) : new TurnSummary();
    try {
      await this.agents.beginTurn(engines.get(this.#session.engine));
      this.#session = { ...(await reader.get(record.sessionId)), ...record.changes };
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
    const [agent, unconfirmed] = await Promise.all([this.#agent(), unconfirmedMessages(store, record.sessionId)]);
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
    const successor = await this.#agent();
    if (this.#ending) await this.agents.close();
    return this.#ending || turn.stopRequested ? CUT_SHORT : successor.runTurn(input);
  }

  async #agent(): Promise<Agent> {
    const { store, engines, launcher } = this.#deps;
    const { lease, log } = this;
    await this.#mode.refresh();
    const launch = await launcher.prepare(this.#session, {
      lease,
      log,
      mode: this.#mode,
      permissions: this.#permissions,
      emit: (event) => this.#emit(event),
      latestTurnId: () => this.#latestTurnId,
      onUnpromptedTurn: (end) => this.#adopt(end),
      saveConversationId: async (conversationId) => {
        await log.commit(() => store.sessions.update(lease, { conversationId }, []));
        this.#session = { ...this.#session, conversationId };
      },
    });
    return this.agents.agentFor(engines.get(this.#session.engine), launch);
  }

  #emit(original: EventBody): void {
    const turn = this.#turn;
    const event = turn?.continuation ? turn.continuation.relabel(original, turn.summary) : original;
    if (!event) return;
    turn?.summary.observe(event);
    const changes = event.type === "session_updated" ? event.changes : {};
    if (changes.permissionMode) this.#mode.set(changes.permissionMode, changes);
    else this.log.emit(event);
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
