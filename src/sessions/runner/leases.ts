import { randomUUID } from "node:crypto";
import { readlinkSync } from "node:fs";
import { hostname } from "node:os";
import type { Logger } from "../../contracts/logger.ts";
import type { Lease, LeaseHolder, LeaseTable } from "../../store/store.ts";

const TTL_MS = 10_000;
const RENEW_EVERY_MS = 2500;

/** Names the space in which process ids mean the same: containers can share a host name and not their processes. */
function processSpace(): string {
  try {
    return `${hostname()}:${readlinkSync("/proc/self/ns/pid")}`;
  } catch {
    return hostname();
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}

/** This host's leases: takes them, and renews them while it holds any. */
export class Leases {
  readonly #table: LeaseTable;
  readonly #logger: Logger;
  readonly #space = processSpace();
  readonly #owner = `${this.#space} ${process.pid} ${randomUUID()}`;
  readonly #held = new Map<string, { lease: Lease; onRenewal: (lost: boolean) => void }>();
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(table: LeaseTable, logger: Logger) {
    this.#table = table;
    this.#logger = logger;
  }

  /** A process of this machine that has died need not be waited out. */
  isFree(holder: LeaseHolder | undefined): boolean {
    if (!holder?.held) return true;
    const [space, pid] = holder.owner.split(" ");
    return space === this.#space && !isRunning(Number(pid));
  }

  /** Starts the name of every owner whose process can be looked for from here. */
  get neighbourPrefix(): string {
    return `${this.#space} `;
  }

  get count(): number {
    return this.#held.size;
  }

  holds(sessionId: string): boolean {
    return this.#held.has(sessionId);
  }

  async acquire(sessionId: string, onRenewal: (lost: boolean) => void): Promise<Lease | undefined> {
    const lease = this.#held.get(sessionId)?.lease ?? (await this.#take(sessionId));
    if (!lease) return undefined;
    this.#held.set(sessionId, { lease, onRenewal });
    this.#heartbeat ??= setInterval(() => void this.#renew(), RENEW_EVERY_MS).unref();
    return lease;
  }

  /** With `ifIdle`, false means that a turn was queued meanwhile and the lease is still held. */
  async release(lease: Lease, ifIdle: boolean): Promise<boolean> {
    let released = true;
    try {
      released = await this.#table.release(lease, ifIdle);
      return released;
    } finally {
      if (released) this.#drop(lease);
    }
  }

  async #take(sessionId: string): Promise<Lease | undefined> {
    const lease = await this.#table.acquire(sessionId, this.#owner, TTL_MS);
    if (lease) return lease;
    const holder = await this.#table.holder(sessionId);
    return this.isFree(holder) ? this.#table.acquire(sessionId, this.#owner, TTL_MS, holder?.owner) : undefined;
  }

  #drop({ sessionId, fence }: Lease): void {
    if (this.#held.get(sessionId)?.lease.fence === fence) this.#held.delete(sessionId);
    if (this.#held.size > 0) return;
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
  }

  async #renew(): Promise<void> {
    const held = [...this.#held.values()];
    try {
      const lost = await this.#table.renew(
        held.map(({ lease }) => lease),
        TTL_MS,
      );
      for (const lease of lost) this.#drop(lease);
      const lostIds = new Set(lost.map(({ sessionId }) => sessionId));
      for (const { lease, onRenewal } of held) onRenewal(lostIds.has(lease.sessionId));
    } catch (error) {
      this.#logger.warn({ err: error }, "leases could not be renewed");
    }
  }
}
