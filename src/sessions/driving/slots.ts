export interface Tenant {
  /** `waiting`: on a person or another session. */
  activity(): "busy" | "idle" | "waiting";
  evict(): void;
}

/** Caps the live subprocesses. An idle one makes room; a waiting one is not counted; the rest queue. */
export class Slots {
  /** The least recently used first. */
  private readonly tenants = new Set<Tenant>();
  private readonly queue = new Map<Tenant, () => void>();

  constructor(private readonly limit: () => number) {}

  /** Also resolves when the tenant leaves the queue. */
  admit(tenant: Tenant): Promise<void> {
    if (this.tenants.delete(tenant)) {
      this.tenants.add(tenant);
      return Promise.resolve();
    }
    return new Promise((resolve) => {
      this.queue.set(tenant, resolve);
      this.review();
    });
  }

  usage(): { subprocesses: number; queued: number } {
    return { subprocesses: this.tenants.size, queued: this.queue.size };
  }

  leave(tenant: Tenant): void {
    this.queue.get(tenant)?.();
    this.queue.delete(tenant);
    this.tenants.delete(tenant);
    this.review();
  }

  /** Call when a tenant's activity has changed. */
  review(): void {
    const limit = this.limit();
    if (this.queue.size === 0 && this.tenants.size <= limit) return;
    let counted = [...this.tenants].filter((tenant) => tenant.activity() !== "waiting").length;
    for (const tenant of this.tenants) {
      if (counted + this.queue.size <= limit) break;
      if (tenant.activity() !== "idle") continue;
      this.tenants.delete(tenant);
      counted--;
      tenant.evict();
    }
    for (const [tenant, enter] of this.queue) {
      if (counted++ >= limit) break;
      this.queue.delete(tenant);
      this.tenants.add(tenant);
      enter();
    }
  }
}
