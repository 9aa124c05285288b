import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";

export const BOT_TOKEN = "123456789:made-up-bot-token_AAAAAAAAAAAAAAAAA";

interface Button {
  text: string;
  callback_data: string;
}

interface Parameters {
  chat_id?: string | number;
  message_id?: number;
  text?: string;
  parse_mode?: string;
  link_preview_options?: { is_disabled?: boolean };
  reply_markup?: { inline_keyboard: Button[][] };
  callback_query_id?: string;
  offset?: number;
  timeout?: number;
  allowed_updates?: string[];
}

export interface SentMessage {
  id: number;
  chatId: number;
  text: string;
  buttons: Button[];
  parameters: Parameters;
}

class Refusal extends Error {
  constructor(
    readonly status: number,
    description: string,
    readonly parameters?: object,
  ) {
    super(description);
  }
}

function checkContent({ text, reply_markup: markup }: Parameters) {
  if (!text?.trim()) throw new Refusal(400, "Bad Request: message text is empty");
  if (/\p{Surrogate}/u.test(text)) throw new Refusal(400, "Bad Request: text must be encoded in UTF-8");
  if (text.length > 4096) throw new Refusal(400, "Bad Request: message is too long");
  const buttons = markup?.inline_keyboard.flat() ?? [];
  for (const { text, callback_data: data } of buttons) {
    if (!text || !data) throw new Refusal(400, "Bad Request: text buttons are unallowed in the inline keyboard");
    if (Buffer.byteLength(data) > 64) throw new Refusal(400, "Bad Request: BUTTON_DATA_INVALID");
  }
  return { text: text.trim(), buttons };
}

/** The part of Telegram's Bot API that a polling bot uses, with its limits, and the users' side of the chat. */
export async function startTelegram() {
  const sent: SentMessage[] = [];
  const rejections: string[] = [];
  const toasts: (string | undefined)[] = [];
  const faults = new Map<string, Refusal[]>();
  /** Calls that `failNext` with the status 0 has left unanswered. */
  const hanging: string[] = [];
  const chats = new Set<number>();
  const presses = new Set<string>();
  const history: { update_id: number }[] = [];
  let unconfirmed: typeof history = [];
  let poll: { wake(): void; conflict(): void } | undefined;
  let lastId = 1000;
  let wanted: string[] | undefined;

  const methods: Record<string, (given: Parameters, closed: Promise<unknown>) => unknown> = {
    getMe: () => ({ id: 123456789, is_bot: true, first_name: "Helper", username: "helper_bot" }),

    async getUpdates({ offset = 0, timeout = 0, allowed_updates: kinds }, closed) {
      wanted = kinds ?? wanted;
      poll?.conflict();
      unconfirmed = unconfirmed.filter(({ update_id: id }) => id >= offset);
      if (unconfirmed.length > 0) return unconfirmed.slice(0, 100);
      const words = "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running";
      let mine: typeof poll;
      await new Promise<void>((wake, reject) => {
        mine = { wake, conflict: () => reject(new Refusal(409, words)) };
        poll = mine;
        setTimeout(wake, timeout * 1000).unref();
        void closed.then(() => wake());
      }).finally(() => {
        if (poll === mine) poll = undefined;
      });
      return unconfirmed.slice(0, 100);
    },

    sendMessage(parameters) {
      const chatId = Number(parameters.chat_id);
      if (!chats.has(chatId)) throw new Refusal(400, "Bad Request: chat not found");
      const message = { id: ++lastId, chatId, ...checkContent(parameters), parameters };
      sent.push(message);
      return { message_id: message.id, date: 1, chat: { id: chatId, type: "private" }, text: message.text };
    },

    editMessageText(parameters) {
      const message = sent.find(
        ({ id, chatId }) => id === parameters.message_id && chatId === Number(parameters.chat_id),
      );
      if (!message) throw new Refusal(400, "Bad Request: message to edit not found");
      const content = checkContent(parameters);
      if (JSON.stringify(content) === JSON.stringify({ text: message.text, buttons: message.buttons })) {
        throw new Refusal(400, "Bad Request: message is not modified");
      }
      Object.assign(message, content);
      return true;
    },

    answerCallbackQuery({ callback_query_id: id = "", text }) {
      if (!presses.delete(id)) {
        throw new Refusal(400, "Bad Request: query is too old and response timeout expired or query ID is invalid");
      }
      if (text && text.length > 200) throw new Refusal(400, "Bad Request: MESSAGE_TOO_LONG");
      toasts.push(text);
      return true;
    },
  };

  const server = createServer(async (request, response) => {
    const [, token, method = ""] = /^\/bot([^/]*)\/(\w+)$/.exec(request.url ?? "") ?? [];
    const reply = (status: number, body: object) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    const planned = faults.get(method)?.shift();
    try {
      if (planned?.status === 0) return void hanging.push(method);
      if (planned) throw planned;
      if (token !== BOT_TOKEN) throw new Refusal(401, "Unauthorized");
      if (!Object.hasOwn(methods, method)) throw new Refusal(404, "Not Found");
      const result = await methods[method]((await json(request)) as Parameters, once(response, "close"));
      reply(200, { ok: true, result });
    } catch (error) {
      if (!(error instanceof Refusal)) return void response.destroy();
      const { status, message: description, parameters } = error;
      if (!planned) rejections.push(`${method}: ${description}`);
      reply(status, { ok: false, error_code: status, description, parameters });
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });

  function push(content: object) {
    if (wanted && !wanted.includes(Object.keys(content)[0])) return;
    const update = { update_id: ++lastId, ...content };
    history.push(update);
    unconfirmed.push(update);
    poll?.wake();
  }

  function user(id: number, name: string) {
    const from = { id, is_bot: false, first_name: name };
    const received = () => sent.filter(({ chatId }) => chatId === id);
    return {
      id,
      received,
      /** `fields` are laid over the message, such as another `chat`. */
      says(text: string | undefined, fields: object = {}) {
        chats.add(id);
        push({ message: { message_id: ++lastId, date: 1, from, chat: { id, type: "private" }, text, ...fields } });
      },
      edits(text: string) {
        push({ edited_message: { message_id: 1, date: 1, edit_date: 2, from, chat: { id, type: "private" }, text } });
      },
      presses(message: SentMessage, label: string) {
        const data = message.buttons.find(({ text }) => text === label)?.callback_data;
        if (!data) throw new Error(`There is no button "${label}" under: ${message.text}`);
        presses.add(`${++lastId}`);
        push({ callback_query: { id: `${lastId}`, from, chat_instance: "1", data } });
      },
      /** Waits for the first message that holds `part`. */
      async sees(part: string) {
        const find = () => received().find(({ text }) => text.includes(part));
        await expect.poll(() => (find() ? part : received().map(({ text }) => text))).toBe(part);
        return find() as SentMessage;
      },
    };
  }

  return {
    apiRoot: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    sent,
    toasts,
    /** Why it refused each call that Telegram would refuse. */
    rejections,
    hanging,
    user,
    /** Waits until the bot has confirmed every update. */
    settled: () => expect.poll(() => unconfirmed.length).toBe(0),
    /** As if no update had been confirmed, which is what a crash leaves. */
    deliverAgain() {
      unconfirmed = [...history];
      poll?.wake();
    },
    faultsLeft: () => [...faults.values()].flat().length,
    failNext(method: string, status: number, description: string, parameters?: object) {
      faults.set(method, [...(faults.get(method) ?? []), new Refusal(status, description, parameters)]);
    },
  };
}

export type Telegram = Awaited<ReturnType<typeof startTelegram>>;
