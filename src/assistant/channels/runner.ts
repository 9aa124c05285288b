import { randomUUID } from "node:crypto";
import { describeError, RoundhouseError, toErrorInfo } from "../../contracts/errors.ts";
import type { ChannelState } from "../../store/assistant/assistant-store.ts";
import { KeyedQueue } from "../../store/keyed-queue.ts";
import { repeat } from "../repeat.ts";
import { Answers } from "./answers.ts";
import type { Channel } from "./channel.ts";
import { type ChannelDeps, Receiver } from "./receiver.ts";
import { Sender } from "./sender.ts";

const TTL_MS = 8000;
const RENEW_EVERY_MS = 2000;
const SEND_EVERY_MS = 400;
const RETRY_AFTER_MS = 3000;
/** A message that is on its way may finish: cut off, it could arrive and be sent again. */
const GRACE_MS = 2000;

/** Runs a channel whenever no other process on the same store does. */
export class ChannelRunner {
  readonly #deps: ChannelDeps;
  readonly #channel: Channel;
  readonly #owner = randomUUID();
  readonly #stop = new AbortController();
  readonly #running: Promise<void>;
  #state: ChannelState = { connected: false };
  #term: { over: AbortController; done: Promise<unknown> } | undefined;
  #heldUntil = 0;
  #lastProblem = "";
  #lapse: NodeJS.Timeout | undefined;

  constructor(deps: ChannelDeps, channel: Channel) {
    this.#deps = deps;
    this.#channel = channel;
    const onError = (error: unknown): void => this.#warn(error, "a channel's lease could not be renewed");
    this.#running = repeat({ everyMs: RENEW_EVERY_MS, signal: this.#stop.signal, onError }, () => this.#renew());
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await this.#running;
    await this.#resign();
    // A lease that cannot be released runs out by itself.
    await this.#deps.store.channels.release(this.#channel.name, this.#owner).catch(() => {});
  }

  #hold(): Promise<boolean> {
    return this.#deps.store.channels.hold(this.#channel.name, this.#owner, TTL_MS, this.#state);
  }

  async #renew(): Promise<void> {
    const until = performance.now() + TTL_MS;
    const held = await this.#hold();
    if (!held || this.#term?.over.signal.aborted) return this.#resign();
    this.#heldUntil = until;
    if (!this.#term) {
      const over = new AbortController();
      this.#term = { over, done: this.#lead(over.signal) };
    }
    clearTimeout(this.#lapse);
    this.#lapse = setTimeout(() => this.#term?.over.abort(), until - performance.now());
  }

  async #resign(): Promise<void> {
    clearTimeout(this.#lapse);
    this.#term?.over.abort();
    await this.#term?.done;
    this.#term = undefined;
    this.#state = { connected: false };
  }

  async #lead(signal: AbortSignal): Promise<void> {
    const deps = this.#deps;
    const channel = this.#channel;
    const calls = new AbortController();
    signal.addEventListener("abort", () => setTimeout(() => calls.abort(), GRACE_MS).unref());
    const permit = (): AbortSignal => {
      // A process that was paused gets here before its timers have run.
      if (signal.aborted || performance.now() > this.#heldUntil) {
        throw new RoundhouseError("lease_lost", "Another process may have taken over the channel");
      }
      return calls.signal;
    };
    const sender = new Sender(deps, channel, permit);
    const receiver = new Receiver(deps, channel.name, new Answers(deps, sender));
    // Both sides change the messages about dialogs, so they take turns.
    const turns = new KeyedQueue();

    const listening = repeat({ everyMs: RETRY_AFTER_MS, signal, onError: (error) => this.#fail(error) }, async () => {
      const account = await channel.connect(signal);
      permit();
      this.#state = { ...account, connected: true };
      await this.#hold();
      await channel.listen((event) => turns.run("", async () => permit() && receiver.receive(event)), signal);
    });
    const onError = (error: unknown): void => this.#warn(error, "a message could not be sent yet");
    const sending = repeat({ everyMs: RETRY_AFTER_MS, signal, onError }, async () => {
      if (this.#state.connected) await turns.run("", () => sender.round());
      return SEND_EVERY_MS;
    });
    await Promise.all([listening, sending]);
  }

  #fail(error: unknown): void {
    this.#state = { connected: false, problem: this.#describe(error) };
    this.#warn(error, "a channel is not connected");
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
