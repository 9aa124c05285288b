import type { CommandInput, CommandName, CommandOutput } from "../contracts/commands/index.ts";
import type { SessionEvent } from "../contracts/events.ts";

/** Which events to follow, and from where. */
export interface StreamOptions {
  /** Without it, the stream is the whole host's, from now on. */
  sessionId?: string;
  /** The number of the last event that the caller has. Default: replay from the start. */
  after?: number;
  signal?: AbortSignal;
  /** Called as the connection comes and goes. The whole host's stream has no replay, so list again on each `true`. */
  onConnection?(connected: boolean): void;
}

/** The API over any carrier. Failures are `RoundhouseError`s. */
export interface Client {
  call<Name extends CommandName>(name: Name, input: CommandInput<Name>): Promise<CommandOutput<Name>>;
  /** A session's stream gives each stored event exactly once. It ends when aborted, or when the session is deleted. */
  events(options?: StreamOptions): AsyncGenerator<SessionEvent>;
}
