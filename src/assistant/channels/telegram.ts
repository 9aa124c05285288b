import { json } from "node:stream/consumers";
import type { Api } from "grammy";
import type { InlineKeyboardMarkup, Update, User } from "grammy/types";
import { RoundhouseError, toErrorInfo } from "../../contracts/errors.ts";
import { redact } from "../../providers/secrets.ts";
import type { UpstreamClient } from "../../providers/upstream.ts";
import { pause, waitAtMost } from "../repeat.ts";
import type { BotSettings, Channel, ChannelAccount, ChannelEvent, ChannelMessage } from "./channel.ts";

type Fetch = NonNullable<NonNullable<Api["options"]>["fetch"]>;

const POLL_SECONDS = 25;
const ACKNOWLEDGE_WAIT_MS = 1000;
const UPDATES = ["message", "edited_message", "callback_query"] as const;
const REMEDIES: Record<number, string> = {
  401: "Copy the token again from @BotFather.",
  404: "Copy the token again from @BotFather.",
  409: "Another program is using this bot. Stop it or remove its webhook, or make a new bot for Roundhouse.",
};

/** A Telegram bot, by long polling, in private chats only. */
export class TelegramChannel implements Channel {
  readonly name = "telegram";
  readonly maxTextLength = 4096;
  readonly #settings: BotSettings;
  readonly #upstream: UpstreamClient;
  #quietUntil = 0;

  constructor(settings: BotSettings, upstream: UpstreamClient) {
    this.#settings = settings;
    this.#upstream = upstream;
  }

  async connect(signal: AbortSignal): Promise<ChannelAccount> {
    await pause(Math.max(this.#quietUntil - performance.now(), 0), signal);
    const { username } = await this.#call(signal, (api) => api.getMe());
    return { account: `@${username}`, pairingLink: `https://t.me/${username}?start=` };
  }

  async listen(receive: (event: ChannelEvent) => Promise<string | undefined>, signal: AbortSignal): Promise<void> {
    const [botId] = this.#settings.token.split(":");
    for (let offset: number | undefined; !signal.aborted; ) {
      const updates = await this.#call(signal, (api) =>
        api.getUpdates({ offset, timeout: POLL_SECONDS, allowed_updates: [...UPDATES] }),
      );
      // An offset is given only to confirm: after a quiet week the numbers start anew, perhaps lower.
      offset = undefined;
      for (const update of updates) {
        // The photos of an album come one by one, and get one answer.
        const event = eventOf(`${botId}:${update.message?.media_group_id ?? update.update_id}`, update);
        const text = event && (await receive(event));
        const pressId = update.callback_query?.id;
        if (pressId) await this.#acknowledge(pressId, text, signal);
        offset = update.update_id + 1;
      }
    }
  }

  async send(userId: string, message: ChannelMessage, signal: AbortSignal): Promise<string> {
    const sent = await this.#write(signal, (api) => api.sendMessage(userId, message.text, optionsFor(message)));
    return `${sent.message_id}`;
  }

  async edit(userId: string, messageId: string, message: ChannelMessage, signal: AbortSignal): Promise<void> {
    await this.#write(signal, (api) =>
      api.editMessageText(userId, Number(messageId), message.text, optionsFor(message)),
    );
  }

  /** It only ends the button's spinner, and is refused for an old press. If it hangs, a /stop must not wait for it. */
  async #acknowledge(pressId: string, text: string | undefined, signal: AbortSignal): Promise<void> {
    const call = this.#call(signal, (api) => api.answerCallbackQuery(pressId, { text })).catch(() => {});
    await waitAtMost(ACKNOWLEDGE_WAIT_MS, call);
  }

  /** A rate limit is not waited out here, which would keep a /stop or a button waiting as long. */
  async #write<Result>(signal: AbortSignal, call: (api: Api) => Promise<Result>): Promise<Result> {
    if (performance.now() < this.#quietUntil) throw new RoundhouseError("upstream", "Telegram has asked for a pause");
    return this.#call(signal, call);
  }

  /** Every URL holds the token, so nothing of an error gets out but its redacted words. */
  async #call<Result>(signal: AbortSignal, call: (api: Api) => Promise<Result>): Promise<Result> {
    const { Api, GrammyError, HttpError } = await import("grammy");
    const { token, apiRoot } = this.#settings;
    try {
      return await call(new Api(token, { apiRoot: apiRoot?.replace(/\/+$/, ""), fetch: this.#fetcher(signal) }));
    } catch (error) {
      if (!(error instanceof GrammyError)) {
        const { message } = toErrorInfo(error instanceof HttpError ? error.error : error);
        throw new RoundhouseError("upstream", redact(`Telegram cannot be reached: ${message}`, [token]));
      }
      const { error_code: status, description, parameters } = error;
      if (status === 429) this.#quietUntil = performance.now() + (parameters.retry_after ?? 1) * 1000;
      const problem = redact(`Telegram answered ${status}: ${description}`, [token]);
      throw new RoundhouseError(status === 400 || status === 403 ? "forbidden" : "upstream", problem, {
        remedy: REMEDIES[status],
      });
    }
  }

  /** Through the host's own client, which follows the user's proxy and certificate settings. */
  #fetcher(signal: AbortSignal): Fetch {
    const fetch = async (url: string, { body }: { body: string }): Promise<{ json(): Promise<unknown> }> => {
      const headers = { "content-type": "application/json" };
      const idleTimeoutMs = (POLL_SECONDS + 15) * 1000;
      const reply = await this.#upstream.request({ url, method: "POST", headers, body, signal, idleTimeoutMs });
      const notJson = (): never => {
        throw new Error(`the reply (status ${reply.status}) is not the Bot API's`);
      };
      return { json: () => json(reply.body).catch(notJson) };
    };
    return fetch as Fetch;
  }
}

/** No `parse_mode`, so text stays text; no preview, so Telegram fetches no link that a model wrote. */
function optionsFor({ buttons }: ChannelMessage): {
  link_preview_options: { is_disabled: true };
  reply_markup?: InlineKeyboardMarkup;
} {
  const rows = buttons?.map(({ label, data }) => [{ text: label, callback_data: data }]);
  return { link_preview_options: { is_disabled: true }, reply_markup: rows && { inline_keyboard: rows } };
}

function eventOf(
  id: string,
  { message, edited_message: edit, callback_query: press }: Update,
): ChannelEvent | undefined {
  if (press?.data !== undefined) return { id, ...sender(press.from), type: "button", data: press.data };
  if (edit?.chat.type === "private" && edit.text) return { id, ...sender(edit.from), type: "message", text: "" };
  if (message?.chat.type !== "private") return undefined;
  const { from, text = "", reply_to_message: original, forward_origin: forwarded } = message;
  return {
    id,
    ...sender(from),
    type: "message",
    text: forwarded && text ? `[Forwarded; someone else may have written it]\n${text}` : text,
    replyTo: original && `${original.message_id}`,
    quote: message.quote?.text ?? original?.text,
  };
}

function sender({ id, username, first_name: name }: User): Pick<ChannelEvent, "userId" | "userName"> {
  return { userId: `${id}`, userName: username ? `${name} (@${username})` : name };
}
