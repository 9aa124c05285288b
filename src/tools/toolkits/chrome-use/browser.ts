import { setTimeout as sleep } from "node:timers/promises";
import { describeError, RoundhouseError, toErrorInfo } from "../../../contracts/errors.ts";
import type { ToolOutput } from "../../../contracts/events.ts";
import type { JsonObject } from "../../../contracts/json.ts";
import { shorten, wellFormed } from "../../../contracts/text.ts";
import type { ToolResult } from "../../provider.ts";
import { roomIn } from "../room.ts";
import type { ToolkitCall } from "../toolkit.ts";
import type { BrowserCall, BrowserFunction } from "./browser-function.ts";
import { Deadline } from "./deadline.ts";
import { Downloads } from "./downloads.ts";
import { FileGuard } from "./file-guard.ts";
import { attach, type BrowserServices, type Connection, launch } from "./launch.ts";
import { Tabs } from "./tabs.ts";
import { readFailure } from "./text.ts";
import { within } from "./within.ts";

const MAX_NOTES = 12;
/** For a dialog, pop-up or download that follows an action a moment later. */
const SETTLE_MS = 150;

type Call = ToolkitCall<unknown>;
type Output = string | ToolOutput[];

/** One running browser. It runs one function at a time, and never lets a page keep a function from returning. */
export class Browser {
  readonly #connection: Connection;
  /** False once it has exited or crashed. */
  alive = true;
  readonly #tabs: Tabs;
  readonly #guard: FileGuard;
  readonly #downloads: Downloads;
  /** What happened beside the calls, for the next result. */
  readonly #notes = new Set<string>();

  static async open(services: BrowserServices, cwd: string): Promise<Browser> {
    const address = services.config.current.browser.attach;
    const connection = await (address === undefined ? launch(services) : attach(address));
    const browser = new Browser(connection, address, cwd);
    if (address !== undefined) return browser;
    browser.#downloads.watch(connection.context);
    await browser.#guard.install(connection.context).catch(async (error: unknown) => {
      await connection.close();
      throw error;
    });
    return browser;
  }

  private constructor(
    connection: Connection,
    /** Where the user's browser is, if this is it. */
    readonly address: string | undefined,
    cwd: string,
  ) {
    this.#connection = connection;
    this.#tabs = new Tabs(connection.context, address !== undefined, this.note);
    this.#guard = new FileGuard(cwd, this.note);
    this.#downloads = new Downloads(cwd, this.note);
    connection.context.on("close", () => {
      this.alive = false;
    });
  }

  readonly note = (text: string): void => {
    if (this.#notes.size < MAX_NOTES) this.#notes.add(shorten(text, 500));
  };

  async run(definition: BrowserFunction, input: JsonObject, call: Call, timeout: number): Promise<ToolResult> {
    const deadline = new Deadline();
    const files = deadline.pausedBy(call.files);
    const seconds = timeout + (definition.extraTime?.(input) ?? 0);
    let isError = false;
    const output = await this.#guard
      .during(files, async () => {
        const result = await this.#attempt(definition, input, { ...call, files }, deadline, seconds);
        if (!definition.harmless) await sleep(SETTLE_MS);
        return result;
      })
      .catch((error: unknown) => {
        isError = true;
        return readFailure(describeError(toErrorInfo(error))).problem;
      });
    call.signal.throwIfAborted();
    await this.#downloads.collect(call.files);
    const content: ToolOutput[] = typeof output === "string" ? [{ type: "text", text: output }] : output;
    const news = await this.#news(!definition.harmless);
    const parts = [...content, { type: "text" as const, text: news }].flatMap((part): ToolOutput[] => {
      if (part.type !== "text") return [part];
      return part.text ? [{ ...part, text: wellFormed(part.text) }] : [];
    });
    return { content: parts.length > 0 ? parts : [{ type: "text", text: "(empty)" }], isError };
  }

  /** The address of a tab, by default the current one. */
  urlOf(tabId: unknown): string | undefined {
    const { all, selected } = this.#tabs;
    return (tabId === undefined ? selected : all.find(({ id }) => id === tabId))?.page.url();
  }

  async close(): Promise<void> {
    if (this.address !== undefined) await within(3000, Promise.all(this.#tabs.own.map(({ page }) => page.close())));
    await this.#connection.close();
  }

  /** Ends when the function does, a dialog opens, the time is up or the turn is stopped. */
  async #attempt(
    definition: BrowserFunction,
    input: JsonObject,
    call: Call,
    deadline: Deadline,
    seconds: number,
  ): Promise<Output> {
    const tabs = this.#tabs;
    if (tabs.dialog && !definition.despiteDialog) {
      throw new RoundhouseError("conflict", `${definition.name} was not run: a dialog is in the way`);
    }
    call.signal.throwIfAborted();
    const over = new AbortController();
    const interrupted = new Promise<Output>((resolve, reject) => {
      tabs.onDialog = () => resolve("The page opened a dialog, and what was left of this call was not done.");
      call.signal.addEventListener("abort", () => reject(call.signal.reason), { signal: over.signal });
    });
    const work = definition.run(input, this.#call(call, over.signal));
    const output = await Promise.race([work, interrupted, deadline.start(seconds)]).finally(() => {
      tabs.onDialog = undefined;
      deadline.stop();
      over.abort();
    });
    if (output !== undefined) return output;

    const reason = work.then(
      () => undefined,
      (error: unknown) => readFailure(toErrorInfo(error).message).obstacle,
    );
    const [obstacle, recovery] = await Promise.all([within(2000, reason), tabs.selected?.recover()]);
    const problem = `${definition.name} did not finish in ${seconds} s${obstacle ? `: ${obstacle}` : ""}`;
    throw new RoundhouseError("engine", problem, {
      remedy: [recovery, "Take a snapshot to see the page as it is now."].filter(Boolean).join(" "),
    });
  }

  #call({ files, session, present }: Call, signal: AbortSignal): BrowserCall {
    return {
      files,
      session,
      present,
      tabs: this.#tabs,
      limits: { signal, timeout: 0 },
      room: roomIn(session),
      checkFile: async (url) => {
        if (this.address === undefined) return this.#guard.check(url);
        throw new RoundhouseError("forbidden", "Local files are not opened in the user's own browser", {
          remedy: "Serve the folder over HTTP.",
        });
      },
    };
  }

  async #news(withPlace: boolean): Promise<string> {
    const { dialog, selected } = this.#tabs;
    const lines = [
      withPlace && (await selected?.describe()),
      ...this.#notes,
      dialog &&
        `A dialog is open (${dialog.type()}): ${JSON.stringify(shorten(dialog.message(), 500))}. ` +
          "Call handle_dialog, or close_tab if dialogs keep coming.",
    ];
    this.#notes.clear();
    return lines.filter(Boolean).join("\n");
  }
}
