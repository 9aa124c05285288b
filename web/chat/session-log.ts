import type { SessionEvent, StoredEvent } from "../../src/client/index.ts";
import { call } from "../api/client.ts";
import { connection, type OpenBlock, onHostEvent, openBlocks } from "../api/host-stream.ts";
import { Observable } from "../api/observable.ts";

/** Opening reads this many of the newest events, however long the session is. */
const PAGE = 100;
const LARGEST_PAGE = 5000;
const PAINT_MS = 50;

export interface LogState {
  /** Without gaps, up to the newest. Undefined until the first page has come. */
  events?: StoredEvent[];
  error?: unknown;
  deleted?: boolean;
}

/** The end of one session's log, kept up to date from the host's stream. */
export class SessionLog {
  readonly state = new Observable<LogState>({});
  /** Apart from the rest, so that streaming redraws nothing else. */
  readonly block = new Observable<OpenBlock | undefined>(undefined);
  private syncing = false;
  private behind = false;
  private paintTimer: number | undefined;

  constructor(readonly sessionId: string) {}

  /** Returns the way to stop. */
  follow(): () => void {
    const stops = [
      onHostEvent((event) => event.sessionId === this.sessionId && this.receive(event)),
      connection.subscribe(() => connection.get() && void this.sync()),
    ];
    void this.sync();
    return () => {
      for (const stop of stops) stop();
    };
  }

  /** One page, or as many as it takes to reach the event numbered `seq`. */
  async loadEarlier(seq?: number): Promise<void> {
    do {
      const before = this.state.get().events?.[0]?.seq ?? 1;
      if (before <= (seq ?? 1)) return;
      const limit = Math.min(before - (seq ?? before) + PAGE, LARGEST_PAGE);
      const page = await call("agent:getEvents", { sessionId: this.sessionId, before, limit });
      const { events } = this.state.get();
      if (page.events.length === 0) return;
      if (events?.[0]?.seq === before) this.state.set({ events: [...page.events, ...events] });
    } while (seq !== undefined);
  }

  private receive(event: SessionEvent): void {
    const { events } = this.state.get();
    const last = events?.at(-1)?.seq ?? 0;
    if (event.type === "session_deleted") this.state.set({ deleted: true });
    else if (event.seq === undefined) this.paintTimer ??= setTimeout(() => this.paint(), PAINT_MS);
    else if (events && event.seq === last + 1) this.show([...events, event]);
    else if (event.seq > last) void this.sync();
  }

  private async sync(): Promise<void> {
    this.behind = true;
    if (this.syncing) return;
    this.syncing = true;
    while (this.behind) {
      this.behind = false;
      try {
        const page = await call("agent:getEvents", { sessionId: this.sessionId, limit: PAGE });
        const known = this.state.get().events ?? [];
        const last = known.at(-1)?.seq ?? 0;
        const fresh = page.events.filter(({ seq }) => seq > last);
        this.show((fresh[0]?.seq ?? 0) > last + 1 ? fresh : [...known, ...fresh]);
      } catch (error) {
        this.state.set({ ...this.state.get(), error });
      }
    }
    this.syncing = false;
  }

  private show(events: StoredEvent[]): void {
    this.state.set({ events });
    this.paint();
  }

  private paint(): void {
    clearTimeout(this.paintTimer);
    this.paintTimer = undefined;
    this.block.set(openBlocks.get(this.sessionId));
  }
}
