import type { Conversation } from "../conversation.ts";
import type { Delegation } from "../delegation.ts";
import { type Errands, isRefusal } from "../errands.ts";
import type { AssistantParts } from "../parts.ts";
import type { Answers } from "./answers.ts";
import type { ChannelEvent } from "./channel.ts";
import { hashOfCode } from "./pairing.ts";

export interface ChannelParts extends AssistantParts {
  conversation: Conversation;
  errands: Errands;
  delegation: Delegation;
}

const HELP = "Write to me and the assistant answers. /stop stops all its work, and /new starts a new conversation.";

/** Acts on what comes in on a channel. From anyone who is not paired it takes a pairing code, and answers nothing else. */
export class Receiver {
  constructor(
    private readonly parts: ChannelParts,
    private readonly channel: string,
    private readonly answers: Answers,
  ) {}

  async receive(event: ChannelEvent): Promise<string | undefined> {
    const { channels, errands, outbox } = this.parts.store;
    const { channel } = this;
    const { userId } = event;
    const id = `${channel}:${event.id}`;
    if (event.type === "message" && (await this.#pair(event.text, event))) {
      await errands.isNew(id);
      return this.#say(event, `Paired. ${HELP}`);
    }
    if (!(await channels.users()).some((user) => user.channel === channel && user.userId === userId)) return undefined;
    const asked = (await outbox.list(channel)).filter((message) => message.userId === userId);
    if (event.type === "button") return (await errands.isNew(id)) ? this.answers.press(asked, event.data) : undefined;

    const text = event.text.trim();
    try {
      if (text && event.replyTo && (await this.answers.reply(asked, event.replyTo, text))) {
        await errands.isNew(id);
        return undefined;
      }
      const command = text === "" ? "" : /^\/(start(?= |$)|help$|stop$|new$)/.exec(text)?.[1];
      if (command !== undefined)
        return (await errands.isNew(id)) ? await this.#say(event, await this.#obey(command)) : undefined;
      const { id: sessionId } = await this.parts.conversation.open();
      await this.parts.errands.run({ messageId: id, sessionId, text, replyTo: { kind: "channel", channel, userId } });
      return undefined;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return this.#say(event, error.message);
    }
  }

  async #pair(text: string, { userId, userName: name }: ChannelEvent): Promise<boolean> {
    const { store, logger } = this.parts;
    const { channel } = this;
    const hash = hashOfCode(text);
    const paired =
      hash !== undefined && (await store.channels.pair({ channel, userId, name, pairedAt: Date.now() }, hash));
    if (paired) logger.info({ channel, userId }, "a user was paired");
    return paired;
  }

  async #obey(command: string): Promise<string> {
    const { conversation, delegation } = this.parts;
    switch (command) {
      case "":
        return "Only text messages reach the assistant.";
      case "stop":
        await delegation.stopAll((await conversation.open()).id);
        return "Stopped.";
      case "new":
        await conversation.restart();
        return "This is a new conversation.";
      default:
        return HELP;
    }
  }

  async #say({ id, userId }: ChannelEvent, text: string): Promise<undefined> {
    await this.parts.store.outbox.add([{ key: `${this.channel}:${id}`, channel: this.channel, userId, text }]);
    return undefined;
  }
}
