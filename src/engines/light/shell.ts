import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { RoundhouseError } from "../../contracts/errors.ts";
import { keyFreeEnvironment } from "../../processes/environment.ts";
import type { ProcessTree } from "../../processes/reaper.ts";
import { joinEnds } from "../clip.ts";
import { withGitBash } from "../git-bash.ts";
import type { EngineServices } from "../services.ts";
import { BackgroundTask } from "./background.ts";

export interface CommandEnd {
  output: string;
  /** The exit code, or the signal that ended it. */
  status: number | NodeJS.Signals | "timed out";
}

/** One real pipe keeps the two outputs in order, and lets a command open /dev/stderr, which Node's sockets do not. */
const THROUGH_ONE_PIPE = 'exec "$0" -c "$1" > >(cat) 2>&1';
/** A process left in the background holds the output open for as long as it lives. */
const OUTPUT_GRACE_MS = 1500;

/** Runs an agent's commands. What they leave in the background lives until one is stopped, or the agent closes. */
export class Shell {
  readonly background = new BackgroundTask();
  readonly #services: Pick<EngineServices, "reaper" | "providers" | "env" | "config">;
  readonly #cwd: string;
  readonly #extraEnv: Record<string, string | undefined>;
  #tree: ProcessTree | undefined;
  #ending: Promise<unknown> = Promise.resolve();

  constructor(
    services: Pick<EngineServices, "reaper" | "providers" | "env" | "config">,
    cwd: string,
    extraEnv: Record<string, string | undefined> = {},
  ) {
    this.#services = services;
    this.#cwd = cwd;
    this.#extraEnv = extraEnv;
  }

  async run(
    command: string,
    limits: { timeoutMs: number; maxBytes: number; signal: AbortSignal },
  ): Promise<CommandEnd> {
    const { env: hostEnv, providers, config, reaper } = this.#services;
    const env = await withGitBash(keyFreeEnvironment(hostEnv, providers), config.current.gitBashPath);
    const bash = (process.platform === "win32" && env.CLAUDE_CODE_GIT_BASH_PATH) || "bash";
    limits.signal.throwIfAborted();
    this.#tree ??= reaper.newTree();
    const child = spawn(bash, ["-c", THROUGH_ONE_PIPE, "bash", command], {
      cwd: this.#cwd,
      env: { ...env, ...this.#extraEnv, GIT_EDITOR: "true", ...this.#tree.env },
      stdio: ["ignore", "pipe", "ignore"],
      // Out of the terminal's process group, so that Ctrl-C reaches only the host, which stops the turn in order.
      detached: process.platform !== "win32",
      windowsHide: true,
    });
    this.#tree.adopt(child);
    this.background.noteCommand(this.#tree, command);
    const output = new BoundedOutput(limits.maxBytes);
    const drained = new Promise((resolve) => child.stdout.on("data", output.take).once("close", resolve));
    let timedOut = false;
    const stop = (): void => {
      // By its pid too: a command that has cleared its environment is not found as one of the tree.
      void this.end().then(() => child.kill("SIGKILL"));
    };
    const timer = setTimeout(() => {
      timedOut = true;
      stop();
    }, limits.timeoutMs);
    limits.signal.addEventListener("abort", stop);
    try {
      const [code, signal] = await once(child, "exit").catch((cause: Error) => {
        const remedy = "Check that bash is on the PATH, and that the project folder still exists.";
        throw new RoundhouseError("engine", `The command could not be started: ${cause.message}`, { remedy });
      });
      clearTimeout(timer);
      await Promise.race([drained, sleep(OUTPUT_GRACE_MS, undefined, { ref: false })]);
      return { output: output.text(), status: timedOut ? "timed out" : (code ?? signal) };
    } finally {
      clearTimeout(timer);
      limits.signal.removeEventListener("abort", stop);
      (child.stdout.off("data", output.take) as Socket).unref();
    }
  }

  /** Ends every process that a command has started. */
  async end(): Promise<void> {
    this.#ending = Promise.all([this.#ending, this.#tree?.end()]).then(() => {});
    this.#tree = undefined;
    this.background.finish("stopped");
    await this.#ending;
  }

  /** Resolves once what is being ended has gone. */
  async settled(): Promise<void> {
    await this.#ending;
  }
}

/** Keeps the start and the end of a stream, however much comes between. */
class BoundedOutput {
  readonly #maxBytes: number;
  #head = Buffer.alloc(0);
  #tail = Buffer.alloc(0);
  #total = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  readonly take = (chunk: Buffer): void => {
    if (this.#total < this.#maxBytes) this.#head = Buffer.concat([this.#head, chunk]);
    this.#tail = Buffer.concat([this.#tail, chunk]).subarray(-this.#maxBytes);
    this.#total += chunk.length;
  };

  text(): string {
    if (this.#total <= this.#maxBytes) return this.#head.toString();
    return joinEnds(this.#head, this.#tail, this.#total, this.#maxBytes);
  }
}
