import type { PermissionMode, SessionSettings } from "../../contracts/sessions.ts";
import type { SessionRecord } from "../../store/store.ts";
import { heldToParent } from "../lineage.ts";
import type { OwnerLog } from "../log/owner-log.ts";
import type { SessionStorage } from "../session-record.ts";
import type { AgentCache } from "./agent-cache.ts";

interface Owner {
  log: OwnerLog;
  agents: AgentCache;
  /** The agent's own change is stored. */
  onStored(): void;
}

/** A session's permission mode while this host owns it. It is the only copy outside the store: engines read it here. */
export class SessionMode {
  readonly #storage: SessionStorage;
  readonly #sessionId: string;
  readonly #owner: Owner;
  #current: PermissionMode;
  #changes = 0;

  constructor(storage: SessionStorage, session: SessionRecord, owner: Owner) {
    this.#storage = storage;
    this.#sessionId = session.sessionId;
    this.#current = session.permissionMode;
    this.#owner = owner;
  }

  readonly current = (): PermissionMode => this.#current;

  /** The agent has begun to plan, or its plan was approved. */
  set(permissionMode: PermissionMode, alongWith: Partial<SessionSettings> = {}): void {
    const { log, onStored } = this.#owner;
    this.#changes++;
    this.#current = permissionMode;
    log.emit({ type: "session_updated", changes: { ...alongWith, permissionMode } });
    // The log reports its own failures.
    log.flush().then(onStored, () => {});
  }

  /** Takes up the stored mode, held to those of the sessions above. Resolves with the session as it is then. */
  async refresh(): Promise<SessionRecord> {
    const changes = this.#changes;
    await this.#owner.log.flush();
    const session = await heldToParent(this.#storage, await this.#storage.reader.get(this.#sessionId));
    // After a change meanwhile, what was read is out of date.
    if (changes !== this.#changes) return this.refresh();
    if (session.permissionMode === this.#current) return session;
    this.#changes++;
    this.#current = session.permissionMode;
    await this.#owner.agents.tellMode(this.#current);
    return session;
  }
}
