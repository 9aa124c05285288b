import type { Button } from "../../store/assistant/assistant-store.ts";

export type { Button };

/** Plain text: a channel must not read it as markup, nor fetch its links. */
export interface ChannelMessage {
  text: string;
  buttons?: Button[];
}

/** What a person did in a chat. */
export type ChannelEvent = {
  /** The same each time that the service delivers this event, and for no other. At most 100 characters. */
  id: string;
  /** Who wrote, as the service vouches for it, and where `send` reaches them in private. */
  userId: string;
  userName: string;
} & (
  | {
      type: "message";
      /** Empty for what cannot be taken, such as a photo or an edit. */
      text: string;
      /** The id, from `send`, of the message that this one answers. */
      replyTo?: string;
      /** The text of the message that this one answers. */
      quote?: string;
    }
  | { type: "button"; data: string }
);

/** What a built-in channel is made from. */
export interface BotSettings {
  token: string;
  apiRoot?: string;
}

/** Who a channel is connected as. */
export interface ChannelAccount {
  /** The bot's name on the service. */
  account: string;
  /** A link that opens the chat and sends what is appended to it. */
  pairingLink?: string;
}

/**
 * A chat service. It only carries messages: pairing, splitting, dialogs and retries are the host's. Of all the
 * processes that share a store, one at a time calls it. Its errors are shown and logged, so they must hold no secret.
 */
export interface Channel {
  readonly name: string;
  /** In UTF-16 units. At least 500. */
  readonly maxTextLength: number;
  /** The probe: throws unless the service can be reached and accepts the credentials. */
  connect(signal: AbortSignal): Promise<ChannelAccount>;
  /**
   * Hands over events, one at a time, until `signal` aborts. An event is confirmed to the service only after `receive`
   * has resolved. For a button, `receive` may resolve with a few words to show. If it throws, it is started again.
   */
  listen(receive: (event: ChannelEvent) => Promise<string | undefined>, signal: AbortSignal): Promise<void>;
  /** Resolves with the message's id. After a `RoundhouseError` with the code `forbidden`, it is not tried again. */
  send(userId: string, message: ChannelMessage, signal: AbortSignal): Promise<string>;
  /** Replaces a message's text and buttons. */
  edit(userId: string, messageId: string, message: ChannelMessage, signal: AbortSignal): Promise<void>;
}
