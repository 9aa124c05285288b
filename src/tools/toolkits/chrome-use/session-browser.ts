import { RoundhouseError } from "../../../contracts/errors.ts";
import type { JsonObject } from "../../../contracts/json.ts";
import type { ToolResult } from "../../provider.ts";
import type { ToolkitCall } from "../toolkit.ts";
import { Browser } from "./browser.ts";
import type { BrowserServices } from "./launch.ts";
import type { BrowserFunction } from "./scene.ts";

/** A session's browser: opened at the first call, opened again after a crash, and closed with the session. */
export class SessionBrowser {
  /** Never rejects. */
  #browser: Promise<Browser | undefined> = Promise.resolve(undefined);
  #lastCall: Promise<unknown> = Promise.resolve();
  #ended = false;

  constructor(private readonly services: BrowserServices) {}

  /** Calls run in turn, since subagents share the browser. */
  run(definition: BrowserFunction, input: JsonObject, call: ToolkitCall<unknown>): Promise<ToolResult> {
    const result = this.#lastCall.then(async () => {
      call.signal.throwIfAborted();
      const opening = this.#browser.then((last) => this.#ensure(last, call.session.cwd));
      this.#browser = opening.catch(() => undefined);
      return (await opening).run(definition, input, call, this.services.config.current.browser.timeout);
    });
    this.#lastCall = result.catch(() => {});
    return result;
  }

  async close(): Promise<void> {
    this.#ended = true;
    await (await this.#browser)?.close();
  }

  async #ensure(last: Browser | undefined, cwd: string): Promise<Browser> {
    if (!this.#ended && last?.alive && last.address === this.services.config.current.browser.attach) return last;
    await last?.close();
    if (this.#ended) throw new RoundhouseError("closed", "The session has ended");
    const browser = await Browser.open(this.services, cwd);
    if (browser.address === undefined) browser.note("This is a new browser, with no earlier tabs or cookies.");
    return browser;
  }
}
