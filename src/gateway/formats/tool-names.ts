import { digest } from "./digest.ts";

const PORTABLE_NAME = /^[A-Za-z_][\w-]{0,63}$/;
const CLAUDE_NAME = /^[\w-]{1,128}$/;

/** Gives each tool a name that the provider takes, and finds the client's name again in the reply. */
export class ToolNames {
  readonly #allowed: RegExp;
  readonly #originals = new Map<string, string>();

  constructor(nativeClaude: boolean) {
    this.#allowed = nativeClaude ? CLAUDE_NAME : PORTABLE_NAME;
  }

  toUpstream(name: string): string {
    if (this.#allowed.test(name)) return name;
    const safe = name.replace(/^(?=[\d-])|[^\w-]/g, "_");
    // The end of an MCP tool's name says what it does, so the middle goes.
    const short = safe.length > 55 ? `${safe.slice(0, 20)}_${safe.slice(-34)}` : safe;
    const upstream = `${short}_${digest(name, 8)}`;
    this.#originals.set(upstream, name);
    return upstream;
  }

  toClient(name: string): string {
    return this.#originals.get(name) ?? name;
  }
}
