import type { ApiServices } from "../api/services.ts";
import { ProviderSetup } from "../api/settings/provider-setup.ts";
import { Assistant } from "../assistant/assistant.ts";
import type { Channel } from "../assistant/channels/channel.ts";
import { DEMO_PROVIDER } from "../contracts/model-reference.ts";
import { ClaudeSdkEngine } from "../engines/claude-sdk/engine.ts";
import { EngineDispatcher } from "../engines/dispatcher.ts";
import { LightEngine } from "../engines/light/engine.ts";
import { Reaper } from "../processes/reaper.ts";
import type { SessionDeps } from "../sessions/deps.ts";
import { Dialogs } from "../sessions/dialogs/dialogs.ts";
import { type DialogHandlers, Responders } from "../sessions/dialogs/responders.ts";
import { Trust } from "../sessions/folders.ts";
import { HostStats } from "../sessions/host-stats.ts";
import { EventFeed } from "../sessions/log/feed.ts";
import { Projects } from "../sessions/projects.ts";
import { Leases } from "../sessions/runner/leases.ts";
import { ProcessLimiter } from "../sessions/runner/process-limiter.ts";
import { SessionRunners } from "../sessions/runner/session-runners.ts";
import { Sessions } from "../sessions/sessions.ts";
import { ClaudeCodeSessions } from "../sessions/transfer/claude-code-sessions.ts";
import { McpProviderRegistry } from "../tools/registry.ts";
import { chromeUseToolkit } from "../tools/toolkits/chrome-use/index.ts";
import { mediaToolkit } from "../tools/toolkits/media/index.ts";
import type { Toolkit } from "../tools/toolkits/toolkit.ts";
import { checkToolkits } from "../tools/toolkits/toolkit-list.ts";
import { closeAll } from "./close-all.ts";
import { type Core, type CoreOptions, openCore } from "./core.ts";
import { HostedDemo } from "./hosted-demo.ts";

export interface HostOptions extends CoreOptions, DialogHandlers {
  /** The app's own toolkits, offered beside the built-in ones. */
  toolkits?: readonly Toolkit[];
  /** The app's own chat channels. They run once `host.assistant.start()` is called. */
  channels?: readonly Channel[];
  /** Whether to keep a spare SDK subprocess for the next new session. By default, once the host has finished a turn. */
  keepWarm?: boolean;
}

export interface Host extends ApiServices, Pick<Core, "home" | "providers" | "gateway"> {
  /** Running turns are interrupted. Pending dialogs and queued messages stay stored, for the next host. */
  close(): Promise<void>;
}

export async function createHost(options: HostOptions = {}): Promise<Host> {
  // Before anything is opened that a failure would leave open.
  checkToolkits(options.toolkits ?? []);
  const demo = new HostedDemo();
  const core = await openCore(options, new Map([[DEMO_PROVIDER, () => demo.provider()]]));
  const { home, env, logger, config, store, providers, gateway } = core;
  const { keepWarm } = options;
  const reaper = new Reaper(logger);
  const tools = new McpProviderRegistry({ ...core, reaper }, [
    chromeUseToolkit({ ...core, reaper }),
    mediaToolkit(core),
    ...(options.toolkits ?? []),
  ]);
  const engineServices = { gateway, providers, store, config, tools, reaper, home, env, logger, keepWarm };
  const engines = new EngineDispatcher([new ClaudeSdkEngine(engineServices), new LightEngine(engineServices)]);
  const deps: SessionDeps = {
    store,
    config,
    engines,
    tools,
    logger,
    feed: new EventFeed(store.events),
    leases: new Leases(store.leases, logger),
    limiter: new ProcessLimiter(() => config.current.sessions.maxLive),
    responders: new Responders(options),
    roleOptionsOf: (session) => assistant.roleOptionsOf(session),
  };
  const runners = new SessionRunners(deps);
  const sessions = new Sessions(
    deps,
    runners,
    () => providers.defaultModel(),
    new ClaudeCodeSessions(env, store.transcripts),
  );
  const dialogs = new Dialogs(deps, runners);
  const assistant: Assistant = new Assistant(
    { ...core, ledger: store.ledger, reaper, sessions, dialogs, feed: deps.feed },
    options.channels,
  );
  let closing: Promise<void> | undefined;

  const host: Host = {
    home,
    config,
    providers,
    gateway,
    logger,
    sessions,
    dialogs,
    assistant,
    tools,
    stats: new HostStats(deps),
    rules: store.rules,
    trust: new Trust(store.trust),
    projects: new Projects(deps, home, env),
    setup: new ProviderSetup(core),
    ledger: store.ledger,
    quotas: store.quotas,
    requestBodies: store.requestBodies,
    startDemo: () => demo.start(host, env),
    close: () => (closing ??= closeAll([demo, core, deps.feed, reaper, engines, runners, assistant])),
  };
  return host;
}
