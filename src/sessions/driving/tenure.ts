import { randomUUID } from "node:crypto";
import { toErrorInfo } from "../../contracts/errors.ts";
import type { EventBody, StoredEventBody } from "../../contracts/events.ts";
import type { PermissionMode } from "../../contracts/sessions.ts";
import type { Agent, EngineExtras, TurnEnd, TurnInput } from "../../engines/engine.ts";
import type { Lease, SessionRecord, TurnRecord } from "../../store/store.ts";
import { DialogWatch } from "../dialogs/dialog-watch.ts";
import { Gatekeeper } from "../dialogs/gatekeeper.ts";
import { projectFolder } from "../folders.ts";
import { watchFile } from "../history/file-changes.ts";
import { recap } from "../history/recap.ts";
import { heldToParent, isTrusted } from "../lineage.ts";
import { OwnerLog } from "../log/owner-log.ts";
import type { SessionParts } from "../parts.ts";
import { loadSession, modelReferenceOf } from "../session-record.ts";
import { AgentKeeper } from "./agent-keeper.ts";
import type { Continuation } from "./continuation.ts";
import { Leftovers } from "./leftovers.ts";
import { messageOf, unconfirmedMessages } from "./turn-input.ts";
import { CUT_SHORT, TurnSummary } from "./turn-summary.ts";

interface ActiveTurn {
  turnId: string;
  summary: TurnSummary;
  continuation?: Continuation;
  stopRequested: boolean;
  /** As last read during the turn, perhaps while there was no agent yet to tell. */
  permissionMode?: PermissionMode;
}

export interface TenureHooks {
  extras(): EngineExtras;
  /** There may be something new to do. */
  wake(): void;
  /** The mode has changed, which bears on the sessions below. */
  onModeChange(): void;
  /** A write failed, or the lease is lost. */
  fail(error: unknown): void;
}

/** A session while this host is its owner: runs its turns, one at a time, under one fencing number. */
export class Tenure {
  readonly log: OwnerLog;
  readonly keeper: AgentKeeper;
  readonly leftovers: Leftovers;
  private readonly watch: DialogWatch;
  private readonly gatekeeper: Gatekeeper;
  private turn: ActiveTurn | undefined;
  /** A turn that the agent began by itself. */
  private unprompted: Promise<unknown> | undefined;
  /** Work in the background counts toward the turn before it. */
  private latestTurnId = "";
  private ending = false;

  constructor(
    private readonly parts: SessionParts,
    readonly lease: Lease,
    private session: SessionRecord,
    private readonly hooks: TenureHooks,
  ) {
    const log = new OwnerLog(parts, lease, session.lastSeq, hooks.fail);
    const keeper = new AgentKeeper(parts, hooks.wake);
    const watch = new DialogWatch(parts, hooks.fail);
    this.log = log;
    this.keeper = keeper;
    this.watch = watch;
    this.leftovers = new Leftovers(parts, { lease, log, watch }, hooks.wake);
    this.gatekeeper = new Gatekeeper(parts, {
      lease,
      log,
      watch,
      keeper,
      continuation: () => this.turn?.continuation,
    });
  }

  get inTurn(): boolean {
    return this.turn !== undefined;
  }

  /** Does all that can be done now. True if the session must stay held: a dialog waits, or background work runs. */
  async work(): Promise<boolean> {
    while (!this.ending) {
      await this.unprompted;
      const open = await this.parts.store.turns.list(this.lease.sessionId, "open");
      if (this.unprompted) continue;
      const next = await this.leftovers.next(open);
      if (next === "waiting") return true;
      if (!next) return this.keeper.agent?.hasBackgroundWork ?? false;
      await this.run(next.turn, next.continuation);
    }
    return false;
  }

  /** Takes up what others have stored meanwhile: answers, a request to stop, a change of mode. */
  async refresh(): Promise<void> {
    const { turn } = this;
    const { store } = this.parts;
    await this.watch.refresh();
    if (!turn) return;
    if (!turn.stopRequested && (await store.turns.get(this.lease.sessionId, turn.turnId))?.stopRequested) {
      turn.stopRequested = true;
      if (this.turn === turn) this.keeper.agent?.interrupt();
    }
    const { modesNoted } = this.keeper;
    await this.log.flush();
    const { permissionMode } = await heldToParent(this.parts, await loadSession(store, this.lease.sessionId));
    // The agent has changed its mode meanwhile, as when a plan is approved, so what was read is out of date.
    if (modesNoted !== this.keeper.modesNoted) return this.refresh();
    turn.permissionMode = permissionMode;
    // An agent that does not answer is ending, and the next one starts in the stored mode.
    await this.keeper.setPermissionMode(permissionMode).catch(() => {});
  }

  /** Ends the agent. A running turn is interrupted, and its dialogs stay open for the next owner. */
  async end(): Promise<void> {
    this.ending = true;
    await this.keeper.close();
    this.watch.detach();
    await this.unprompted;
  }

  /** Deleted from another process, a session's agent here still writes its own files once more as it ends. */
  async forgetIfDeleted(): Promise<void> {
    const { store, engines } = this.parts;
    const { engine, sessionId, conversationId } = this.session;
    if (!(await store.sessions.get(sessionId))) await engines.get(engine).forget(sessionId, conversationId);
  }

  private async run(record: TurnRecord, continuation?: Continuation): Promise<void> {
    const { store, engines } = this.parts;
    const summary = continuation ? await TurnSummary.load(store.events, record.sessionId) : new TurnSummary();
    try {
      await this.keeper.beginTurn(engines.get(this.session.engine));
      this.session = { ...(await loadSession(store, record.sessionId)), ...record.changes };
      if (this.ending || this.unprompted) return;
      const turn: ActiveTurn = { turnId: record.turnId, summary, continuation, stopRequested: false };
      this.turn = turn;
      if (!(await this.start(turn, record))) return;
      if (record.changes?.permissionMode) this.hooks.onModeChange();
      const end = await this.prompt(turn, record).catch(
        (error: unknown): TurnEnd => ({ outcome: "failed", text: "", error: toErrorInfo(error), checkpoint: null }),
      );
      await this.finish(turn, end);
    } finally {
      if (this.turn?.turnId === record.turnId) this.turn = undefined;
      if (!this.turn) this.keeper.endTurn();
    }
  }

  private start(turn: ActiveTurn, { cause, changes }: Pick<TurnRecord, "cause" | "changes">): Promise<unknown> {
    const { turnId } = turn;
    const { model, permissionMode } = this.session;
    this.latestTurnId = turnId;
    const started: StoredEventBody = { type: "turn_started", turnId, cause, model, permissionMode };
    turn.summary.observe(started);
    const events: StoredEventBody[] = changes ? [{ type: "session_updated", changes }, started] : [started];
    return this.log.commit(() => this.parts.store.turns.start(this.lease, turnId, events));
  }

  private async prompt(turn: ActiveTurn, record: TurnRecord): Promise<TurnEnd> {
    const { store } = this.parts;
    const { continuation } = turn;
    const [agent, unconfirmed] = await Promise.all([this.agentFor(turn), unconfirmedMessages(store, record.sessionId)]);
    const message: TurnInput["message"] = continuation
      ? { messageId: turn.turnId, text: continuation.text, attachments: [], origin: "remote" }
      : await messageOf(store, record);
    await this.unprompted;
    if (this.ending) await this.keeper.close();
    if (this.ending || turn.stopRequested) return CUT_SHORT;
    if (continuation) await this.leftovers.spend(continuation, turn.summary);
    const input = { message, unconfirmed, replay: continuation?.replay ?? [] };
    const end = await agent.runTurn(input);
    if (!end.unheard || this.ending) return end;
    const successor = await this.agentFor(turn);
    if (this.ending) await this.keeper.close();
    return this.ending || turn.stopRequested ? CUT_SHORT : successor.runTurn(input);
  }

  private async agentFor(turn: ActiveTurn): Promise<Agent> {
    const agent = await this.launch();
    if (turn.permissionMode) await this.keeper.setPermissionMode(turn.permissionMode);
    return agent;
  }

  private async launch(): Promise<Agent> {
    const { store, engines } = this.parts;
    const { lease } = this;
    const session = await heldToParent(this.parts, this.session);
    const { sessionId } = session;
    const cwd = await projectFolder(session.cwd, "If the project has moved, give the session its new folder.");
    const [trusted] = await Promise.all([isTrusted(store, { ...session, cwd }), this.parts.tools.refresh(sessionId)]);
    return this.keeper.agentFor(engines.get(session.engine), {
      ...this.hooks.extras(),
      outfit: await this.parts.outfitOf(session),
      context: {
        sessionId,
        cwd,
        trusted,
        emit: (event) => this.emit(event),
        recorded: () => this.log.flush(),
        // A tool that asks by itself does not know who called it.
        authorize: (query, signal) =>
          this.gatekeeper.authorize({ agent: this.turn?.summary.subagentOf(query.toolUseId), ...query }, signal),
        ask: (call, questions, signal) => this.gatekeeper.ask(call, questions, signal),
        watchFile: async (path) => {
          const changed = await watchFile(this.parts, sessionId, this.latestTurnId, path);
          return (toolUseId) => changed(toolUseId).then((event) => event && this.emit(event));
        },
      },
      lease,
      model: modelReferenceOf(session),
      effort: session.effort ?? undefined,
      permissionMode: session.permissionMode,
      conversationId: session.conversationId,
      saveConversationId: async (conversationId) => {
        await this.log.commit(() => store.sessions.update(lease, { conversationId }, []));
        this.session = { ...this.session, conversationId };
      },
      recap: () => recap(store, sessionId),
      onUnpromptedTurn: (end) => this.adopt(end),
    });
  }

  private emit(original: EventBody): void {
    const { turn } = this;
    const event = turn?.continuation ? turn.continuation.relabel(original, turn.summary) : original;
    if (!event) return;
    turn?.summary.observe(event);
    this.log.emit(event);
    if (event.type === "session_updated" && event.changes.permissionMode) {
      this.keeper.noteMode(event.changes.permissionMode);
      this.log.flush().then(this.hooks.onModeChange, this.hooks.fail);
    }
  }

  /** Records a turn that the agent began by itself. If another is just starting, the two are recorded as one. */
  private adopt(end: Promise<TurnEnd>): void {
    const done = (): void => {
      this.unprompted = undefined;
      this.hooks.wake();
    };
    this.unprompted = (this.turn ? end : this.recordUnprompted(end)).catch(this.hooks.fail).finally(done);
    this.hooks.wake();
  }

  private async recordUnprompted(end: Promise<TurnEnd>): Promise<void> {
    const { store, engines } = this.parts;
    const record = { turnId: randomUUID(), cause: "background", changes: null } as const;
    const turn: ActiveTurn = { turnId: record.turnId, summary: new TurnSummary(), stopRequested: false };
    this.turn = turn;
    void this.keeper.beginTurn(engines.get(this.session.engine));
    try {
      void this.log.commit(() => store.turns.enqueue(this.lease.sessionId, record, []));
      await this.start(turn, record);
      await this.finish(turn, await end);
    } finally {
      this.turn = undefined;
      this.keeper.endTurn();
    }
  }

  private async finish(turn: ActiveTurn, end: TurnEnd): Promise<void> {
    const agentAlive = this.keeper.agent?.alive ?? false;
    this.watch.detach();
    turn.summary.stopClock();
    const keepDialogs = end.outcome === "interrupted" && !turn.stopRequested && !agentAlive;
    await this.leftovers.closeTurn(turn.turnId, turn.summary, end, { keepDialogs, agentAlive });
  }
}
