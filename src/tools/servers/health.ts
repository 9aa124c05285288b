import { isDeepStrictEqual } from "node:util";
import type { McpServerConfig } from "../../contracts/tools.ts";
import type { Listing } from "./connection.ts";

/** It has a listing, a problem, or both if the server started and then broke. */
export interface Finding {
  listing?: Listing;
  problem?: string;
  checkedAt: number;
}

/** What this host last found of each server. A finding holds only for the settings that it was made with. */
export class Health {
  readonly #findings = new Map<string, Finding & { config: McpServerConfig }>();
  readonly #waiting = new Set<{ name: string; listener(): void }>();

  get(name: string, config: McpServerConfig): Finding | undefined {
    const finding = this.#findings.get(name);
    return isDeepStrictEqual(finding?.config, config) ? finding : undefined;
  }

  set(name: string, config: McpServerConfig, finding: Omit<Finding, "checkedAt">): void {
    this.#findings.set(name, { ...finding, config, checkedAt: Date.now() });
    if (finding.problem === undefined) for (const each of this.#waiting) if (each.name === name) each.listener();
  }

  forgetFailures(): void {
    for (const [name, { listing }] of this.#findings) if (!listing) this.#findings.delete(name);
  }

  /** Calls back whenever the server is found to work. Returns the way to stop. */
  onWorking(name: string, listener: () => void): () => void {
    const entry = { name, listener };
    this.#waiting.add(entry);
    return () => void this.#waiting.delete(entry);
  }
}
