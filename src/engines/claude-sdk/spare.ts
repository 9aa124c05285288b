import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { type ClaimOptions, prewarm, type Query, type SpareProcess } from "@anthropic-ai/claude-agent-sdk";
import { newRouteToken } from "../../gateway/route.ts";
import { withServers } from "./options.ts";
import type { Prompt } from "./prompts.ts";
import { type Callback, fromTemplate } from "./start-up-template.ts";
import type { Subprocess } from "./subprocess.ts";
import { setupReadAtStart } from "./user-setup.ts";

const CLAIM_PATIENCE_MS = 10_000;

/** A subprocess that has started and is no session's yet. Until it is claimed it knows no project and has no route. */
export class Spare {
  readonly #template: string;
  readonly #configFolder: string;
  /** No route has it, until a session opens its own with it. */
  readonly token = newRouteToken();
  readonly conversationId = randomUUID();
  readonly #userSetup: string;
  readonly #parked: Promise<SpareProcess>;
  #callbacks: Callback[] = [];

  constructor(
    template: string,
    readonly subprocess: Subprocess,
    configFolder: string,
  ) {
    this.#template = template;
    this.#configFolder = configFolder;
    this.#userSetup = setupReadAtStart(this.#configFolder);
    this.#parked = this.#park();
    // A session that finds it dead starts a subprocess of its own, which reports what is wrong.
    this.#parked.catch(() => {});
  }

  fits(template: string): boolean {
    return template === this.#template && this.#userSetup === setupReadAtStart(this.#configFolder);
  }

  /** Rejects if it has died, or refuses the folder, as it does where the project's settings set variables or a model. */
  async claim(callbacks: Callback[], prompt: AsyncIterable<Prompt>, options: ClaimOptions): Promise<Query> {
    const timer = setTimeout(() => void this.discard(), CLAIM_PATIENCE_MS);
    try {
      const parked = await this.#parked;
      this.#callbacks = callbacks;
      const query = parked.claim({ prompt, options });
      await parked.claimed;
      return query;
    } finally {
      clearTimeout(timer);
    }
  }

  async discard(): Promise<void> {
    this.#callbacks = [];
    await this.subprocess.stop();
    (await this.#parked.catch(() => undefined))?.close();
  }

  async #park(): Promise<SpareProcess> {
    const cwd = join(this.#configFolder, "spares");
    await mkdir(cwd, { recursive: true, mode: 0o700 });
    const startUp = fromTemplate(this.#template, this.token, (place, args) => {
      const callback = this.#callbacks[place];
      if (!callback) throw new Error("The subprocess is no session's.");
      return callback(...args);
    });
    return prewarm({
      options: {
        ...withServers(startUp),
        cwd,
        sessionId: this.conversationId,
        permissionMode: "default",
        spawnClaudeCodeProcess: this.subprocess.spawn,
      },
    });
  }
}
