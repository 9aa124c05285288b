import type { PairedUser } from "../contracts/assistant.ts";
import { buildProviderEnv } from "../engines/claude-sdk/provider-env.ts";
import type { RouteOpener } from "../gateway/route.ts";
import type { RoleOptions } from "../sessions/role-options.ts";
import { modelReferenceOf } from "../sessions/session-record.ts";
import type { SessionRecord } from "../store/store.ts";
import type { McpProvider } from "../tools/provider.ts";
import type { Delegation } from "./delegation.ts";
import type { MarkdownFile } from "./markdown-file.ts";
import type { Memory } from "./memory.ts";
import { PROFILES, profileOptions } from "./profiles.ts";
import type { Schedule } from "./schedule.ts";
import { positionOf } from "./session-tree.ts";
import { channelProvider } from "./tools/channel.ts";
import { memoryProvider } from "./tools/memory.ts";
import { notifyProvider } from "./tools/notify.ts";
import { scheduleProvider } from "./tools/schedule.ts";
import { type SessionToolDeps, sessionsProvider } from "./tools/sessions.ts";

interface Deps extends SessionToolDeps {
  gateway: RouteOpener;
  persona: MarkdownFile;
  memory: Memory;
  schedule: Schedule;
  delegation: Delegation;
  probeChannels(): Promise<PairedUser[]>;
}

/** In a trusted folder the SDK would add Claude Code's own servers, which no allow-list covers. */
const ONLY_LISTED_SERVERS = { strictMcpConfig: true };

/** The prompt, tools and route of the assistant or a session below it. All of it follows from what is stored. */
export async function roleOptionsOf(deps: Deps, session: SessionRecord): Promise<RoleOptions | undefined> {
  const { store, config, gateway, schedule, probeChannels } = deps;
  const position = await positionOf(deps, session);
  if (!position) return undefined;
  const { role, depth } = position;
  const { profile: name, maxDepth } = config.current.assistant;
  const profile = PROFILES[name];
  const isAssistant = role === "assistant";
  if (isAssistant && !session.archived) await store.roles.noteModel(modelReferenceOf(session));

  const offered: (McpProvider | false)[] = [
    profile.delegates && depth < maxDepth && sessionsProvider(deps, deps.delegation),
    role !== "delegate" && memoryProvider(deps.memory),
    profile.delegates && isAssistant && scheduleProvider(schedule),
    notifyProvider(store.notifications),
    isAssistant && channelProvider(probeChannels, store.outbox),
  ];
  const mcpProviders = offered.filter((provider) => provider !== false);
  const names = mcpProviders.map((provider) => provider.name);
  if (role === "delegate") return { mcpProviders, sdkOptions: ONLY_LISTED_SERVERS, version: names.join() };

  const sdkOptions = { ...profileOptions(profile, deps.persona.read().text, session.cwd), ...ONLY_LISTED_SERVERS };
  const { sessionId, effort } = session;
  return {
    mcpProviders,
    sdkOptions,
    version: JSON.stringify([names, sdkOptions, isAssistant && [schedule.timeZone, await probeChannels()]]),
    // With no listener, the official provider's key would be handed to the agent. The engine adds its own.
    buildRoute: () =>
      buildProviderEnv(gateway, {
        model: modelReferenceOf(session),
        effort: effort ?? undefined,
        sessionId,
        onEvent() {},
      }),
  };
}
