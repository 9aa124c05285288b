import { resolveApiKey } from "../../config/api-key.ts";
import type { ChannelStatus, PairedUser, Pairing } from "../../contracts/assistant.ts";
import { RoundhouseError } from "../../contracts/errors.ts";
import type { Channel } from "./channel.ts";
import { CODE_LIFE_MS, hashOfCode, newCode } from "./pairing.ts";
import type { ChannelDeps } from "./receiver.ts";
import { ChannelRunner } from "./runner.ts";
import { TelegramChannel, type TelegramSettings } from "./telegram.ts";

const TELEGRAM = "telegram";
/** Among the saved keys. No provider's id has a colon. */
const SAVED_AS = "channel:telegram";
const BOT_TOKEN = /^\d+:[\w-]{20,}$/;

/** The chat channels: the app's own, and Telegram once it has a token. */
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
    const { settings, problem } = this.#telegram();
    const names = [...this.#custom, ...running].map(({ name }) => name).concat(users.map(({ channel }) => channel));
    if (settings || problem) names.unshift(TELEGRAM);
    return [...new Set(names)].map((name) => {
      const state = running.find((each) => each.name === name);
      const unset = name === TELEGRAM && !settings && !state ? (problem ?? "No bot token is set.") : undefined;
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
        remedy: state?.problem ?? "Set it up, and keep `roundhouse serve` running.",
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
  setTelegramToken(token: string | null): void {
    const { config, providers } = this.#deps;
    if (config.current.channels.telegram.token !== undefined) {
      throw new RoundhouseError("conflict", `${config.describe(["channels", "telegram", "token"])} sets the token`, {
        remedy: "Change it or remove it there.",
      });
    }
    const kept = token === null ? undefined : providers.savedKeys.add(SAVED_AS, checked(token.trim()), "Telegram");
    for (const { id, providerId } of providers.savedKeys.list()) {
      if (providerId === SAVED_AS && id !== kept?.id) providers.savedKeys.remove(id);
    }
  }

  /** Starts the channels that are set up, and follows changes to Telegram's settings. */
  async review(): Promise<void> {
    const deps = this.#deps;
    for (const channel of this.#custom) {
      if (!this.#runners.has(channel.name))
        this.#runners.set(channel.name, { runner: new ChannelRunner(deps, channel) });
    }
    if (this.#custom.some(({ name }) => name === TELEGRAM)) return;
    const { settings } = this.#telegram();
    const running = this.#runners.get(TELEGRAM);
    if (running?.settings === JSON.stringify(settings)) return;
    this.#runners.delete(TELEGRAM);
    await running?.runner.close();
    if (!settings) return;
    const runner = new ChannelRunner(deps, new TelegramChannel(settings, deps.upstream));
    this.#runners.set(TELEGRAM, { runner, settings: JSON.stringify(settings) });
  }

  async close(): Promise<void> {
    await Promise.all([...this.#runners.values()].map(({ runner }) => runner.close()));
    this.#runners.clear();
  }

  #telegram(): { settings?: TelegramSettings; problem?: string } {
    const { config, providers, env } = this.#deps;
    const { token: written, apiRoot } = config.current.channels.telegram;
    try {
      const saved = (): string | undefined =>
        providers.savedKeys.read().findLast(({ providerId }) => providerId === SAVED_AS)?.key;
      const token = written === undefined ? saved() : resolveApiKey(written, env);
      if (token === "")
        return {
          problem: `${config.describe(["channels", "telegram", "token"])} is empty, or names a variable that is not set.`,
        };
      return token === undefined ? {} : { settings: { token: checked(token), apiRoot } };
    } catch (error) {
      return { problem: (error as Error).message };
    }
  }
}

function checked(token: string): string {
  if (BOT_TOKEN.test(token)) return token;
  throw new RoundhouseError("invalid_input", "That is not a Telegram bot token", {
    remedy: "Copy all of it from @BotFather: digits, a colon, then about 35 letters and digits.",
  });
}
