import { randomUUID } from "node:crypto";
import type { BodyOf } from "../../contracts/events.ts";
import type { ProcessTree } from "../../processes/reaper.ts";

type TaskEvent = BodyOf<"task_started" | "task_finished">;

const CHECK_EVERY_MS = 3000;
const DESCRIPTION_CHARACTERS = 200;
const LONE_AMPERSAND = /(?<![&<>|])&(?![&>])/;

/** Reports what a shell's commands have left running as one task, so that it is shown and can be stopped. */
export class BackgroundTask {
  /** Set by the agent that has the shell now. */
  listener: ((event: TaskEvent) => void) | undefined;
  #running: { taskId: string; timer: NodeJS.Timeout } | undefined;
  /** Where commands have run since the last look. */
  #unseen: { tree: ProcessTree; likelyCommand: string | undefined } | undefined;

  get isRunning(): boolean {
    return this.#running !== undefined;
  }

  noteCommand(tree: ProcessTree, command: string): void {
    this.#unseen = { tree, likelyCommand: LONE_AMPERSAND.test(command) ? command : this.#unseen?.likelyCommand };
  }

  /** Once a turn and not once a command, since it looks at every process of the machine. */
  async look(): Promise<void> {
    const unseen = this.#unseen;
    if (!unseen || this.#running) return;
    const { tree, likelyCommand = "what its commands left running" } = unseen;
    const isAlive = await tree.hasMembers();
    if (unseen !== this.#unseen) return;
    this.#unseen = undefined;
    if (!isAlive) return;
    const taskId = randomUUID();
    const check = async (): Promise<void> => {
      if (!(await tree.hasMembers()) && this.#running?.taskId === taskId) this.finish("completed");
    };
    this.#running = { taskId, timer: setInterval(check, CHECK_EVERY_MS).unref() };
    const description = likelyCommand.slice(0, DESCRIPTION_CHARACTERS);
    this.listener?.({ type: "task_started", taskId, kind: "command", description, background: true });
  }

  finish(status: "completed" | "stopped"): void {
    if (status === "stopped") this.#unseen = undefined;
    if (!this.#running) return;
    const { taskId, timer } = this.#running;
    clearInterval(timer);
    this.#running = undefined;
    this.listener?.({ type: "task_finished", taskId, status, summary: "" });
  }
}
