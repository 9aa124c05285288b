import { join } from "node:path";
import { type DelegatedSession, MAX_PERSONA_CHARACTERS } from "../contracts/assistant.ts";
import type { Outfitter } from "../sessions/outfit.ts";
import type { NotificationTable } from "../store/assistant/assistant-store.ts";
import type { Channel } from "./channels/channel.ts";
import { Channels } from "./channels/channels.ts";
import { Conversation } from "./conversation.ts";
import { Delegation } from "./delegation.ts";
import { Errands } from "./errands.ts";
import { treeOf } from "./family.ts";
import { Memory } from "./memory.ts";
import { outfitOf } from "./outfitter.ts";
import type { AssistantParts } from "./parts.ts";
import { repeat } from "./repeat.ts";
import { Schedule } from "./schedule.ts";
import { stopAll } from "./stopping.ts";
import { TextFile } from "./text-file.ts";

const AT_REST_MS = 1000;
const WHILE_OWED_MS = 300;

/** The long-lived session that delegates, with its memory, schedule and channels. Making it starts nothing. */
export class Assistant {
  readonly conversation: Conversation;
  readonly persona: TextFile;
  readonly memory: Memory;
  readonly schedule: Schedule;
  readonly channels: Channels;
  readonly notifications: NotificationTable;
  /** For the sessions layer. */
  readonly outfitOf: Outfitter;
  readonly #parts: AssistantParts;
  readonly #errands: Errands;
  readonly #stop = new AbortController();
  #running: Promise<unknown> | undefined;

  constructor(parts: AssistantParts, channels: readonly Channel[] = []) {
    const errands = new Errands(parts);
    const delegation = new Delegation(parts, errands);
    const conversation = new Conversation(parts);
    this.#parts = parts;
    this.#errands = errands;
    this.conversation = conversation;
    this.persona = new TextFile(join(parts.home, "assistant", "persona.md"), MAX_PERSONA_CHARACTERS);
    this.memory = new Memory(join(parts.home, "assistant", "memory"));
    this.schedule = new Schedule(parts, conversation);
    this.channels = new Channels({ ...parts, conversation, errands }, channels);
    this.notifications = parts.store.notifications;
    const { persona, memory, schedule } = this;
    const sources = { ...parts, persona, memory, schedule, delegation, probeChannels: () => this.channels.reachable() };
    this.outfitOf = (session) => outfitOf(sources, session);
  }

  /** A session and all that it has started, with their costs. */
  tree(sessionId: string): Promise<DelegatedSession[]> {
    return treeOf(this.#parts.store, sessionId);
  }

  /** Stops a session and all that it has started. None of them reports to its parent. */
  async stop(sessionId: string): Promise<void> {
    await stopAll(this.#parts, (await this.#parts.sessions.get(sessionId)).id);
  }

  /**
   * For a long-lived host: runs the schedule and the channels, and passes results on, until the host closes. From now
   * on dialogs wait for an answer, and sessions whose owner has died are taken up.
   */
  async start(): Promise<void> {
    const { signal } = this.#stop;
    const { logger, dialogs, sessions, feed } = this.#parts;
    if (this.#running || signal.aborted) return;
    const onError = (err: unknown): void => logger.warn({ err }, "the assistant's chores failed");
    const pace = { everyMs: AT_REST_MS, signal, onError };
    dialogs.attend();
    signal.addEventListener(
      "abort",
      feed.tap((event) => void this.#errands.adopt(event).catch(onError)),
    );
    const recovered = sessions.supervise();
    const chores = async (): Promise<number> => {
      await this.schedule.startDue();
      return (await this.#errands.settle()) ? WHILE_OWED_MS : AT_REST_MS;
    };
    const run = (): Promise<unknown> => Promise.all([repeat(pace, chores), repeat(pace, () => this.channels.review())]);
    this.#running = recovered.then(run, () => {});
    await recovered;
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await this.#running;
    await this.channels.close();
  }
}
