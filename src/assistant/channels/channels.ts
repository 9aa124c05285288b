import { resolveApiKey } from "../../config/api-key.ts";
import type { ChannelStatus, PairedUser, Pairing } from "../../contracts/assistant.ts";
import { CHAT_SERVICES, type ChatService } from "../../contracts/chat-services.ts";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { BotSettings, Channel } from "./channel.ts";
import { CODE_LIFE_MS, hashOfCode, newCode } from "./pairing.ts";
import type { ChannelDeps } from "./receiver.ts";
import { ChannelRunner } from "./runner.ts";
import { TelegramChannel } from "./telegram.ts";

const BUILT_IN = { telegram: TelegramChannel } satisfies Record<ChatService["name"], unknown>;

/** The chat channels: the app's own, and each built-in one that has a token. */
export class Channels {
  readonly #deps: ChannelDeps;
  readonly #custom: readonly Channel[];
  readonly #runners = new Map<string, { runner: ChannelRunner; settings?: string }>();

  constructor(deps: ChannelDeps, custom: readonly Channel[]) {
    this.#deps = deps;
    this.#custom = custom;
  }

  /** As whichever process runs each one sees it. */
  async list(): Promise<ChannelStatus[]> {
    const { channels } = this.#deps.store;
    const [running, users] = await Promise.all([channels.running(), channels.users()]);
    const bots = CHAT_SERVICES.map((service) => ({ name: service.name, ...this.#setupOf(service) }));
    const known = [...bots.filter(({ settings, problem }) => settings || problem), ...this.#custom, ...running];
    return [...new Set([...known.map(({ name }) => name), ...users.map(({ channel }) => channel)])].map((name) => {
      const state = running.find((each) => each.name === name);
      const bot = bots.find((each) => each.name === name);
      const unset = bot && !bot.settings && !state ? (bot.problem ?? "No bot token is set.") : undefined;
      return {
        name,
        connected: state?.connected ?? false,
        account: state?.account,
        problem: state?.problem ?? unset,
        users: users.filter(({ channel }) => channel === name),
      };
    });
  }

  /** The probe behind the `channel` tools: the paired users of the channels that are connected now. */
  async reachable(): Promise<PairedUser[]> {
    return (await this.list()).flatMap(({ connected, users }) => (connected ? users : []));
  }

  /** A new code, in place of any before it. Only its hash is stored. */
  async pair(channel: string): Promise<Pairing> {
    const { channels } = this.#deps.store;
    const state = (await channels.running()).find(({ name }) => name === channel);
    if (!state?.connected) {
      throw new RoundhouseError("conflict", `The channel "${channel}" is not connected`, {
        remedy: state?.problem ?? "Set it up, and keep the server running.",
      });
    }
    const code = newCode();
    const expiresAt = Date.now() + CODE_LIFE_MS;
    await channels.offerCode(channel, hashOfCode(code) ?? "", expiresAt);
    return { code, expiresAt, link: state.pairingLink && state.pairingLink + code };
  }

  unpair(channel: string, userId: string): Promise<void> {
    return this.#deps.store.channels.unpair({ channel, userId });
  }

  /** Keeps it with the saved keys. Null forgets it. */
  setToken(service: ChatService, token: string | null): void {
    const { config, providers } = this.#deps;
    const { name, title } = service;
    if (config.current.channels[name].token !== undefined) {
      throw new RoundhouseError("conflict", `${config.describe(["channels", name, "token"])} sets the token`, {
        remedy: "Change it or remove it there.",
        reason: "token_in_config",
      });
    }
    const kept = token === null ? null : providers.savedKeys.add(savedAs(name), checked(service, token.trim()), title);
    for (const { id, providerId } of providers.savedKeys.list()) {
      if (providerId === savedAs(name) && id !== kept?.id) providers.savedKeys.remove(id);
    }
  }

  setTelegramToken(token: string | null): void {
    this.setToken(CHAT_SERVICES[0], token);
  }

  /** Starts the channels that are set up, and follows changes to the settings of the built-in ones. */
  async review(): Promise<void> {
    const deps = this.#deps;
    for (const channel of this.#custom) {
      if (!this.#runners.has(channel.name))
        this.#runners.set(channel.name, { runner: new ChannelRunner(deps, channel) });
    }
    for (const service of CHAT_SERVICES) {
      const { name } = service;
      if (this.#custom.some((channel) => channel.name === name)) continue;
      const { settings } = this.#setupOf(service);
      const running = this.#runners.get(name);
      if (running?.settings === JSON.stringify(settings)) continue;
      this.#runners.delete(name);
      await running?.runner.close();
      if (!settings) continue;
      const runner = new ChannelRunner(deps, new BUILT_IN[name](settings, deps.upstream));
      this.#runners.set(name, { runner, settings: JSON.stringify(settings) });
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#runners.values()].map(({ runner }) => runner.close()));
    this.#runners.clear();
  }

  #setupOf(service: ChatService): { settings?: BotSettings; problem?: string } {
    const { config, providers, env } = this.#deps;
    const { name } = service;
    const { token: written, apiRoot } = config.current.channels[name];
    try {
      const saved = (): string | undefined =>
        providers.savedKeys.read().findLast(({ providerId }) => providerId === savedAs(name))?.key;
      const token = written === undefined ? saved() : resolveApiKey(written, env);
      if (token === undefined) return {};
      if (token !== "") return { settings: { token: checked(service, token), apiRoot } };
      return {
        problem: `${config.describe(["channels", name, "token"])} is empty, or names a variable that is not set.`,
      };
    } catch (error) {
      return { problem: (error as Error).message };
    }
  }
}

/** Among the saved keys. No provider's id has a colon. */
function savedAs(name: string): string {
  return `channel:${name}`;
}

function checked({ title, tokenPattern, tokenRemedy }: ChatService, token: string): string {
  if (tokenPattern.test(token)) return token;
  throw new RoundhouseError("invalid_input", `That is not a ${title} bot token`, { remedy: tokenRemedy });
}
