/** The chat services that are built in. The config, the commands and the web app's forms are made from this table. */
export const CHAT_SERVICES = [
  {
    name: "telegram",
    title: "Telegram",
    tokenCommand: "channels:setTelegramToken",
    tokenHint: "Send /newbot to @BotFather in Telegram, and paste the token here.",
    tokenPattern: /^\d+:[\w-]{20,}$/,
    tokenRemedy: "Copy all of it from @BotFather: digits, a colon, then about 35 letters and digits.",
  },
] as const;
export type ChatService = (typeof CHAT_SERVICES)[number];

/** An object with an entry for each service, under its name or its command. */
export function byChatService<Key extends "name" | "tokenCommand", Value>(
  key: Key,
  make: (service: ChatService) => Value,
): Record<ChatService[Key], Value> {
  return Object.fromEntries(CHAT_SERVICES.map((service) => [service[key], make(service)])) as never;
}
