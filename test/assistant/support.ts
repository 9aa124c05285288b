import { expect } from "vitest";
import type { Script, ScriptedRequest } from "../../src/testing/index.ts";
import type { Host } from "../../src/wiring/host.ts";
import { calls, startWorld } from "../support/host.ts";
import { BOT_TOKEN, startTelegram, type Telegram } from "../support/telegram.ts";

/** `uses("memory.read", …)` calls that tool of the assistant's. */
export const uses = (tool: string, input: Record<string, unknown> = {}) =>
  calls(`mcp__roundhouse-${tool.replace(".", "__")}`, input);

export const lastResult = (request: ScriptedRequest) => request.toolResults.at(-1)?.text ?? "";

/** Makes the calls in turn, and then replies with what they returned. A function is given the results so far. */
export function inTurn(...steps: (object | ((results: string[]) => object))[]): Script {
  return ({ messages }) => {
    const from = messages.findLastIndex(
      ({ role, toolResults, text }) => role === "user" && text.includes("#") && !toolResults.length,
    );
    const results = messages.slice(from).flatMap(({ toolResults }) => toolResults.map(({ text }) => text));
    const step = steps[results.length];
    return (typeof step === "function" ? step(results) : step) ?? { text: results.join("\n") };
  };
}

export const idIn = (text: string) => /[0-9a-f-]{36}/.exec(text)?.[0] as string;

/** A reply that comes once `open` is called. */
export function gate(text: string) {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, script: (() => opened.then(() => ({ text }))) as Script };
}

/** A host whose assistant is on the light engine, which starts no subprocess. */
export async function startAssistant(script: Script, settings: object = {}, conversation: object = {}) {
  const world = await startWorld(script, settings);
  const host = await world.openHost();
  host.dialogs.attend();
  const session = await host.assistant.conversation.restart({ engine: "light", cwd: world.project, ...conversation });
  const ask = async (text: string) => (await session.send(text).result()).text;
  const children = () => host.sessions.list({ parentId: session.id });
  return { ...world, world, host, session, ask, children };
}

export async function startTelegramWorld(
  script: Script,
  settings: object = {},
  variables: Record<string, string> = {},
) {
  const telegram = await startTelegram();
  const channels = { telegram: { token: "$BOT", apiRoot: telegram.apiRoot } };
  return { telegram, world: await startWorld(script, { channels, ...settings }, { BOT: BOT_TOKEN, ...variables }) };
}

export async function pairingCode({ assistant: { channels } }: Host, channel = "telegram") {
  await expect.poll(async () => (await channels.list())[0]?.connected).toBe(true);
  return (await channels.pair(channel)).code;
}

export async function pairUser(host: Host, telegram: Telegram, id = 7, name = "Ada") {
  const user = telegram.user(id, name);
  user.says(`/start ${await pairingCode(host)}`);
  await user.sees("Paired.");
  return user;
}

export async function pendingDialog(host: Host) {
  await expect.poll(() => host.dialogs.list()).toHaveLength(1);
  return (await host.dialogs.list())[0];
}

export const notified = async (host: Host) => (await host.assistant.notifications.list()).map(({ text }) => text);
