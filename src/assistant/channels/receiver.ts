import type { ConfigSource } from "../../config/config-source.ts";
import type { Environment } from "../../contracts/environment.ts";
import type { Logger } from "../../contracts/logger.ts";
import { clip } from "../../engines/clip.ts";
import type { ProviderRegistry } from "../../providers/registry.ts";
import type { UpstreamClient } from "../../providers/upstream.ts";
import type { Dialogs } from "../../sessions/dialogs/dialogs.ts";
import type { Outgoing } from "../../store/assistant/assistant-store.ts";
import type { AssistantSession } from "../assistant-session.ts";
import { isRefusal, type Jobs } from "../jobs.ts";
import { type StopDeps, stopEveryConversation } from "../stopping.ts";
import type { Answers } from "./answers.ts";
import type { ChannelEvent } from "./channel.ts";
import { hashOfCode } from "./pairing.ts";

export interface ChannelDeps extends StopDeps {
  config: ConfigSource;
  env: Environment;
  providers: ProviderRegistry;
  upstream: UpstreamClient;
  dialogs: Dialogs;
  logger: Logger;
  conversation: AssistantSession;
  jobs: Jobs;
}

const HELP = "Write to me and the assistant answers. /stop stops all its work, and /new starts a new conversation.";
const COMMAND = /^\/(start(?=@| |$)|(?:help|stop|new)(?=(?:@\w+)?$))/i;
const HELD_UP =
  "This waits until the request above is answered: press a button, reply to the question itself, or /stop.";
const QUOTE_BYTES = 1000;

/** Acts on what comes in on a channel. From anyone who is not paired it takes a pairing code, and answers nothing else. */
export class Receiver {
  readonly #deps: ChannelDeps;
  readonly #channel: string;
  readonly #answers: Answers;
  constructor(deps: ChannelDeps, channel: string, answers: Answers) {
    this.#deps = deps;
    this.#channel = channel;
    this.#answers = answers;
  }

  async receive(event: ChannelEvent): Promise<string | undefined> {
    const { channels, jobs, outbox } = this.#deps.store;
    const channel = this.#channel;
    const { userId } = event;
    const id = `${channel}:${event.id}`;
    if (event.type === "message" && (await this.#pair(event.text, event))) {
      await jobs.isNew(id);
      return this.#say(event, `Paired. ${HELP}`);
    }
    if (!(await channels.users()).some((user) => user.channel === channel && user.userId === userId)) return undefined;
    const asked = (await outbox.list(channel)).filter((message) => message.userId === userId);
    if (event.type === "button") return (await jobs.isNew(id)) ? this.#answers.press(asked, event.data) : undefined;

    const text = event.text.trim();
    try {
      const command = text === "" ? "" : COMMAND.exec(text)?.[1]?.toLowerCase();
      if (command !== undefined)
        return (await jobs.isNew(id)) ? await this.#say(event, await this.#obey(command)) : undefined;
      if (event.replyTo && (await this.#answers.reply(asked, event.replyTo, text))) {
        await jobs.isNew(id);
        return undefined;
      }
      return await this.#pass(id, event, asked);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return this.#say(event, error.message);
    }
  }

  async #pass(id: string, event: ChannelEvent & { type: "message" }, asked: Outgoing[]): Promise<undefined> {
    const { conversation, jobs, reader } = this.#deps;
    const { id: sessionId } = await conversation.open();
    // What is answered may be a task's result, which the conversation has never seen.
    const quote = event.quote ? `[In reply to: ${clip(event.quote, QUOTE_BYTES)}]\n` : "";
    const replyTo = { kind: "channel", channel: this.#channel, userId: event.userId } as const;
    const isBusy = (await reader.openTurns(sessionId)).some(({ state }) => state === "running");
    const isHeldUp = isBusy && (await this.#answers.isAwaited(asked));
    const isNew = await jobs.run({ messageId: id, sessionId, text: quote + event.text.trim(), replyTo });
    return isNew && isHeldUp ? this.#say(event, HELD_UP) : undefined;
  }

  async #pair(text: string, { userId, userName: name }: ChannelEvent): Promise<boolean> {
    const { store, logger } = this.#deps;
    const channel = this.#channel;
    const hash = hashOfCode(text);
    const paired =
      hash !== undefined && (await store.channels.pair({ channel, userId, name, pairedAt: Date.now() }, hash));
    if (paired) logger.info({ channel, userId }, "a user was paired");
    return paired;
  }

  async #obey(command: string): Promise<string> {
    switch (command) {
      case "":
        return "Only text messages reach the assistant: no photo, caption, file, voice or edit. Send it as new text.";
      case "stop":
        await stopEveryConversation(this.#deps);
        return "Stopped.";
      case "new":
        await this.#deps.conversation.restart();
        return "This is a new conversation.";
      default:
        return HELP;
    }
  }

  async #say({ id, userId }: ChannelEvent, text: string): Promise<undefined> {
    await this.#deps.store.outbox.add([{ key: `${this.#channel}:${id}`, channel: this.#channel, userId, text }]);
    return undefined;
  }
}
