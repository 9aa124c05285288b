import { describeError, RoundhouseError, toErrorInfo } from "../../contracts/errors.ts";
import { Leases } from "../../sessions/runner/leases.ts";
import type { ChannelLease, ChannelState } from "../../store/assistant/assistant-store.ts";
import { repeat } from "../repeat.ts";
import { DialogAnswerer } from "./answers.ts";
import type { Channel, ChannelEvent } from "./channel.ts";
import { type ChannelDeps, Receiver } from "./receiver.ts";
import { Sender } from "./sender.ts";

const TRY_LEASE_EVERY_MS = 2000;
const SEND_EVERY_MS = 400;
const RETRY_AFTER_MS = 3000;
/** A message that is on its way may finish: cut off, it could arrive and be sent again. */
const GRACE_MS = 2000;

/** Runs a channel whenever no other process on the same store does. */
export class ChannelRunner {
  readonly #deps: ChannelDeps;
  readonly #channel: Channel;
  readonly #leases: Leases<ChannelLease>;
  readonly #stop = new AbortController();
  readonly #running: Promise<void>;
  #lastProblem = "";

  constructor(deps: ChannelDeps, channel: Channel) {
    this.#deps = deps;
    this.#channel = channel;
    this.#leases = new Leases(deps.store.channelLeases, deps.logger);
    const onError = (error: unknown): void => this.#warn(error, "a channel's lease could not be taken");
    this.#running = repeat({ everyMs: TRY_LEASE_EVERY_MS, signal: this.#stop.signal, onError }, () => this.#hold());
  }

  close(): Promise<void> {
    this.#stop.abort();
    return this.#running;
  }

  async #hold(): Promise<void> {
    const { name } = this.#channel;
    const lease = await this.#leases.acquire(name, () => {});
    if (!lease) return;
    const lapsed = new AbortController();
    const watch = setInterval(() => this.#leases.isCertain(name) || lapsed.abort(), SEND_EVERY_MS);
    await this.#lead(lease, AbortSignal.any([this.#stop.signal, lapsed.signal]));
    clearInterval(watch);
    // A lease that cannot be released runs out by itself.
    await this.#leases.release(name, lease).catch(() => {});
  }

  async #lead(lease: ChannelLease, signal: AbortSignal): Promise<void> {
    const deps = this.#deps;
    const channel = this.#channel;
    const calls = new AbortController();
    signal.addEventListener("abort", () => setTimeout(() => calls.abort(), GRACE_MS).unref());
    const permit = (): AbortSignal => {
      // A process that was paused gets here before its timers have run.
      if (!signal.aborted && this.#leases.isCertain(channel.name)) return calls.signal;
      throw new RoundhouseError("lease_lost", "Another process may have taken over the channel");
    };
    const sender = new Sender(deps, channel, permit);
    const receiver = new Receiver(deps, channel.name, new DialogAnswerer(deps));
    const receive = async (event: ChannelEvent): Promise<string | undefined> => {
      if (event.type === "message" && event.replyTo) await sender.awaitSentId();
      return sender.exclusively(async () => permit() && receiver.receive(event));
    };
    let connected = false;
    const report = (state: ChannelState): Promise<void> => {
      connected = state.connected;
      return deps.store.channels.report(lease, state);
    };

    const onDisconnect = (error: unknown): void => {
      this.#warn(error, "a channel is not connected");
      // The next try reports again.
      report({ connected: false, problem: this.#describe(error) }).catch(() => {});
    };
    const listening = repeat({ everyMs: RETRY_AFTER_MS, signal, onError: onDisconnect }, async () => {
      const account = await channel.connect(signal);
      permit();
      await report({ ...account, connected: true });
      await channel.listen(receive, signal);
    });
    const onError = (error: unknown): void => this.#warn(error, "a message could not be sent yet");
    const sending = repeat({ everyMs: RETRY_AFTER_MS, signal, onError }, async () => {
      if (connected) await sender.round();
      return SEND_EVERY_MS;
    });
    await Promise.all([listening, sending]);
  }

  /** The same trouble is logged once, not at every retry. */
  #warn(error: unknown, message: string): void {
    const problem = this.#describe(error);
    if (problem !== this.#lastProblem) this.#deps.logger.warn({ channel: this.#channel.name, problem }, message);
    this.#lastProblem = problem;
  }

  #describe(error: unknown): string {
    return this.#deps.providers.redact(describeError(toErrorInfo(error)));
  }
}
