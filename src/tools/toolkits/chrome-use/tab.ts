import type { CDPSession, Page, Request, Response } from "playwright-core";
import { shorten } from "../../../contracts/text.ts";
import { within } from "./within.ts";

export interface LoggedRequest {
  id: number;
  request: Request;
  response?: Response;
  finished?: boolean;
}

const LOG_LENGTH = 500;
const PATIENCE_MS = 3000;

function keep<Entry>(log: Entry[], entry: Entry): void {
  if (log.push(entry) > LOG_LENGTH) log.shift();
}

/** A page, with the newest of what it has logged and requested. */
export class Tab {
  readonly messages: { level: string; text: string }[] = [];
  readonly requests: LoggedRequest[] = [];
  /** The media type and features that are emulated. The browser takes them only all together. */
  readonly media = new Map<string, string>();
  /** Opened at once, because a page that is stuck in a script accepts no new session. */
  readonly devtools: Promise<CDPSession>;

  constructor(
    readonly id: number,
    readonly page: Page,
  ) {
    this.devtools = page.context().newCDPSession(page);
    this.devtools.catch(() => {});
    // A copy, since a slice would keep the whole of a huge message alive.
    const log = (level: string, text: string): void =>
      keep(this.messages, { level, text: structuredClone(shorten(text, 1000)) });
    const update = (request: Request, news: Partial<LoggedRequest>): void =>
      void Object.assign(this.requests.findLast((entry) => entry.request === request) ?? {}, news);
    page.on("console", (message) => log(message.type(), message.text()));
    page.on("pageerror", (error) => log("error", `Uncaught ${error.stack || error.message}`));
    page.on("request", (request) => keep(this.requests, { id: (this.requests.at(-1)?.id ?? 0) + 1, request }));
    page.on("response", (response) => update(response.request(), { response }));
    page.on("requestfinished", (request) => update(request, { finished: true }));
  }

  /** The title comes from the browser, which answers even when the page does not. */
  async describe(): Promise<string> {
    const info = await within(
      PATIENCE_MS,
      this.devtools.then((session) => session.send("Target.getTargetInfo")),
    );
    const title = shorten(info?.targetInfo.title ?? "", 100);
    return `Tab ${this.id}: ${JSON.stringify(title)} ${shorten(this.page.url(), 300)}`;
  }

  /** Frees a page that does not answer, and says what that took. */
  async recover(): Promise<string | undefined> {
    if (await this.#answers()) return undefined;
    for (const command of ["Page.stopLoading", "Runtime.terminateExecution"] as const) {
      this.devtools.then((session) => session.send(command)).catch(() => {});
    }
    if (await this.#answers()) return "The page did not answer, so its loading and its running script were stopped.";
    await within(PATIENCE_MS, this.page.close());
    return `Tab ${this.id} did not answer and was closed.`;
  }

  async #answers(): Promise<boolean> {
    return (await within(PATIENCE_MS, this.page.evaluate("true"))) === true;
  }
}
