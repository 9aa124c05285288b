import type { EventBody } from "../../contracts/events.ts";
import type { Logger } from "../../contracts/logger.ts";
import type { EngineDispatcher } from "../../engines/dispatcher.ts";
import type { EngineLaunch } from "../../engines/engine.ts";
import type { SessionRecord } from "../../store/store.ts";
import { projectGone } from "../../tools/files/paths.ts";
import type { McpProviderRegistry } from "../../tools/registry.ts";
import { AppOptions } from "../app-options.ts";
import type { PermissionChecker } from "../dialogs/permission-checker.ts";
import { PROJECT_MOVED, projectFolder } from "../folders.ts";
import { watchFile } from "../history/file-changes.ts";
import { recap } from "../history/recap.ts";
import { isTrusted } from "../lineage.ts";
import type { OwnerLog } from "../log/owner-log.ts";
import { type RoleOptionsSource, withRoleOptions } from "../role-options.ts";
import { modelReferenceOf, type SessionStorage } from "../session-record.ts";
import type { Launch } from "./agent-cache.ts";
import { Callers } from "./callers.ts";
import type { SessionMode } from "./session-mode.ts";

type Deps = SessionStorage & { engines: EngineDispatcher; tools: McpProviderRegistry; logger: Logger };

/** What a session's owner offers its agents. */
export interface AgentOwner
  extends Pick<EngineLaunch, "lease" | "saveConversationId" | "onUnpromptedTurn" | "asCaller"> {
  log: OwnerLog;
  mode: SessionMode;
  permissions: PermissionChecker;
  emit(event: EventBody): void;
  /** Work in the background counts toward the turn before it. */
  latestTurnId(): string;
}

/** Works out how a session's agent is started: from its settings, its role, and what the app has given it in code. */
export class AgentLauncher {
  readonly #deps: Deps;
  readonly options: AppOptions;
  readonly callers = new Callers();
  #roleOptionsOf: RoleOptionsSource | undefined;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.options = new AppOptions(deps.reader);
  }

  /** For the layer that gives some sessions a role. */
  setRoleSource(source: RoleOptionsSource): void {
    this.#roleOptionsOf = source;
  }

  /** Throws what would stop the session's agent from starting. */
  async check(session: SessionRecord): Promise<void> {
    const extras = withRoleOptions(await this.options.of(session), await this.#roleOptionsOf?.(session));
    await this.#deps.engines.get(session.engine).check(modelReferenceOf(session), extras);
  }

  async prepare(session: SessionRecord, owner: AgentOwner): Promise<Launch> {
    const deps = this.#deps;
    const { sessionId, conversationId } = session;
    const { log, mode, permissions, emit, latestTurnId, ...forEngine } = owner;
    const cwd = await projectFolder(session.cwd, PROJECT_MOVED);
    const [trusted] = await Promise.all([isTrusted(deps, { ...session, cwd }), deps.tools.refresh(sessionId)]);
    return {
      ...(await this.options.of(session)),
      ...forEngine,
      roleOptions: await this.#roleOptionsOf?.(session),
      model: modelReferenceOf(session),
      effort: session.effort ?? undefined,
      conversationId,
      recap: () => recap(deps.store, sessionId),
      context: {
        sessionId,
        cwd,
        trusted,
        emit,
        permissionMode: mode.current,
        recorded: () => log.flush(),
        authorize: async (query, signal) => {
          const decision = await permissions.authorize(query, signal);
          const message = decision.allowed && projectGone(cwd);
          return message ? { allowed: false, message } : decision;
        },
        ask: (call, questions, signal) => permissions.ask(call, questions, signal),
        watchFile: async (path) => {
          const changed = await watchFile(deps, { sessionId, cwd }, latestTurnId(), path);
          return (toolUseId) => changed(toolUseId).then((event) => event && emit(event));
        },
      },
    };
  }
}
