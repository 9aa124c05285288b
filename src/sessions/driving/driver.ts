import { hasErrorCode, RoundhouseError } from "../../contracts/errors.ts";
import type { SlashCommand } from "../../contracts/sessions.ts";
import type { EngineExtras } from "../../engines/engine.ts";
import type { SessionParts } from "../parts.ts";
import { loadSession } from "../session-record.ts";
import { Tenure } from "./tenure.ts";

const CHECK_OWNER_EVERY_MS = 1000;

export interface DriverHooks {
  extras(): EngineExtras;
  onModeChange(): void;
  /** It holds no lease and no agent, and can be dropped. */
  onRest(): void;
  /** Wakes the session's present driver, once this one has been dropped. */
  wakeSuccessor(messageSeq?: number): void;
}

/**
 * Drives one session from this host, whenever it can be the owner. The lease is held only while there is work, so a
 * CLI and a server can take turns; a warm agent is kept for as long as nobody else has taken one.
 */
export class Driver {
  private tenure: Tenure | undefined;
  private steps: Promise<unknown> = Promise.resolve();
  private pendingSteps = 0;
  private drivePending = false;
  private retryTimer: NodeJS.Timeout | undefined;
  private supersededFrom: number | undefined;
  private failure: { error: unknown } | undefined;
  private dropped = false;
  private closed = false;

  constructor(
    private readonly parts: SessionParts,
    private readonly sessionId: string,
    private readonly hooks: DriverHooks,
  ) {}

  /** `messageSeq` is that of a message that was just sent from here. */
  wake(messageSeq?: number): void {
    if (this.closed) return;
    // Two drivers would share the host's lease, and each take the other's turn for one that a crash left.
    if (this.dropped) return void this.hooks.wakeSuccessor(messageSeq);
    if (!this.tenure?.inTurn) this.supersededFrom ??= messageSeq;
    this.refresh();
    if (this.drivePending) return;
    this.drivePending = true;
    void this.step(() => {
      this.drivePending = false;
      return this.drive().catch((error: unknown) => this.giveUp(error));
    });
  }

  /** Takes up what a dead owner left. Resolves once its turn is closed and its dialogs are open again. */
  async recover(): Promise<void> {
    if (this.pendingSteps > 0 || this.tenure?.inTurn) return;
    await this.step(async () => {
      const tenure = await this.own();
      await tenure?.leftovers.next(await this.parts.store.turns.list(this.sessionId, "open"));
    }).catch((error: unknown) => this.giveUp(error));
    this.wake();
  }

  /** Another process has written. Only a session that is held here has reason to act on that. */
  noticeChange(): void {
    if (this.parts.leases.holds(this.sessionId)) this.wake();
  }

  slashCommands(): Promise<SlashCommand[]> | undefined {
    return this.tenure?.keeper.agent?.slashCommands();
  }

  /** Ends an agent that lives on between turns only for its background commands. */
  async stopBackgroundWork(): Promise<void> {
    const { tenure } = this;
    if (!tenure?.keeper.agent?.hasBackgroundWork || tenure.inTurn) return;
    await tenure.keeper.close();
    this.wake();
    await tenure.log.flush();
  }

  whileWaiting<T>(wait: Promise<T>): Promise<T> {
    return this.tenure ? this.tenure.keeper.whileWaiting(wait) : wait;
  }

  /** Runs `job` as the owner, between turns and with no agent. */
  exclusively<T>(job: (tenure: Tenure) => Promise<T>): Promise<T> {
    return this.step(async () => {
      const tenure = await this.own();
      if (!tenure) {
        throw new RoundhouseError("conflict", "Another process is working on this session", {
          remedy: "Interrupt it, or wait until it has finished.",
        });
      }
      try {
        await tenure.keeper.close();
        await tenure.leftovers.discardAll();
        return await job(tenure);
      } finally {
        this.wake();
      }
    });
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.retryTimer);
    await this.tenure?.end();
    await this.step(() => this.resign());
  }

  private step<T>(run: () => Promise<T>): Promise<T> {
    this.pendingSteps++;
    const result = this.steps.then(run);
    this.steps = result
      .catch(() => {})
      .then(() => {
        const hasAgent = this.tenure && !this.tenure.keeper.isEmpty;
        if (--this.pendingSteps > 0 || hasAgent || this.parts.leases.holds(this.sessionId) || this.retryTimer) return;
        this.dropped = true;
        this.hooks.onRest();
      });
    return result;
  }

  private refresh(): void {
    const { tenure } = this;
    tenure?.refresh().catch((error: unknown) => this.fail(tenure, error));
  }

  private async drive(): Promise<void> {
    clearTimeout(this.retryTimer);
    this.retryTimer = undefined;
    this.throwIfFailed();
    const tenure = await this.own();
    if (!tenure) return this.watchOwner();
    do {
      if (this.supersededFrom !== undefined) tenure.leftovers.supersedeFrom(this.supersededFrom);
      this.supersededFrom = undefined;
      const keepHolding = await tenure.work();
      this.throwIfFailed();
      if (keepHolding || this.closed) return;
    } while (!(await this.parts.leases.release(tenure.lease, true)));
  }

  private throwIfFailed(): void {
    if (this.failure) throw this.failure.error;
  }

  private async own(): Promise<Tenure | undefined> {
    const { leases, store } = this.parts;
    if (this.closed) return undefined;
    const lease = await leases.acquire(this.sessionId, (lost) => this.onRenewal(lost));
    if (lease && lease.fence === this.tenure?.lease.fence) return this.tenure;
    await this.tenure?.end();
    this.tenure = undefined;
    if (!lease) return undefined;
    const session = await loadSession(store, this.sessionId).catch(async (error: unknown) => {
      await leases.release(lease, false);
      throw error;
    });
    const tenure: Tenure = new Tenure(this.parts, lease, session, {
      extras: this.hooks.extras,
      onModeChange: this.hooks.onModeChange,
      wake: () => this.wake(),
      fail: (error) => this.fail(tenure, error),
    });
    this.tenure = tenure;
    if (this.closed) await tenure.end();
    return tenure;
  }

  private onRenewal(lost: boolean): void {
    if (!this.tenure) return;
    // Notices of other processes' writes can be lost, so the tables are also read at each renewal.
    if (!lost) this.wake();
    else this.fail(this.tenure, new RoundhouseError("lease_lost", "Another process has taken over this session"));
  }

  /** The owner runs what is queued; should it die first, this host takes over. */
  private async watchOwner(): Promise<void> {
    if (this.closed || (await loadSession(this.parts.store, this.sessionId)).status === "idle") return;
    if (!this.closed) this.retryTimer = setTimeout(() => this.wake(), CHECK_OWNER_EVERY_MS);
  }

  /** An agent whose doings cannot be recorded must stop at once, without waiting for its turn to end. */
  private fail(tenure: Tenure, error: unknown): void {
    if (tenure !== this.tenure || this.failure) return;
    this.failure = { error };
    void tenure.end();
    this.wake();
  }

  private async giveUp(error: unknown): Promise<void> {
    const { logger, feed } = this.parts;
    await this.resign();
    if (hasErrorCode(error, "not_found")) return;
    logger.error({ sessionId: this.sessionId, err: error }, "this host stopped driving a session");
    if (!hasErrorCode(error, "lease_lost")) feed.fail(this.sessionId, error);
  }

  private async resign(): Promise<void> {
    const { tenure } = this;
    this.tenure = undefined;
    this.failure = undefined;
    if (!tenure) return;
    await tenure.end();
    await tenure.log.flush().catch(() => {});
    // A lease that cannot be released runs out by itself.
    await this.parts.leases.release(tenure.lease, false).catch(() => {});
    await tenure
      .forgetIfDeleted()
      .catch((err) => this.parts.logger.warn({ err }, "a session's files were not removed"));
  }
}
