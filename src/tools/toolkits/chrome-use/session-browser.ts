import pLimit from "p-limit";
import { RoundhouseError } from "../../../contracts/errors.ts";
import type { JsonObject } from "../../../contracts/json.ts";
import type { ToolResult } from "../../provider.ts";
import type { ToolkitCall } from "../toolkit.ts";
import { Browser } from "./browser.ts";
import type { BrowserFunction } from "./browser-function.ts";
import type { BrowserServices } from "./launch.ts";

/** The user's own browser shows what they are signed in to, so there even looking is asked for. */
export function isAskedFor({ harmless }: BrowserFunction, attach: string | undefined): boolean {
  return !harmless || attach !== undefined;
}

/** What a permission is for: the site of the page, and whose browser it is. */
export function scopeOf(
  { anyPage }: BrowserFunction,
  input: JsonObject,
  browser: Browser | undefined,
  attached: boolean,
): string | undefined {
  const page = anyPage ? undefined : siteOf((browser?.alive && browser.urlOf(input.tab)) || "about:blank");
  return attached ? [page, "your own browser"].filter(Boolean).join(" in ") : page;
}

function siteOf(address: string): string {
  const { origin, protocol, pathname } = new URL(address);
  if (origin !== "null") return origin;
  return protocol === "file:" ? `file://${pathname}` : protocol === "about:" ? `about:${pathname}` : protocol;
}

/** A session's browser: opened at the first call, opened again after a crash, and closed with the session. */
export class SessionBrowser {
  readonly #services: BrowserServices;
  /** The one that was opened last. */
  current: Browser | undefined;
  /** Never rejects. */
  #browser: Promise<Browser | undefined> = Promise.resolve(undefined);
  readonly #inTurn = pLimit(1);
  #ended = false;

  constructor(services: BrowserServices) {
    this.#services = services;
  }

  /** Calls run in turn, since subagents share the browser. */
  run(definition: BrowserFunction, input: JsonObject, call: ToolkitCall<unknown>): Promise<ToolResult> {
    return this.#inTurn(async () => {
      call.signal.throwIfAborted();
      const opening = this.#browser.then((last) => this.#ensure(last, call.session.cwd));
      this.#browser = opening.catch(() => undefined);
      const browser = await opening;
      const scope = scopeOf(definition, input, browser, browser.address !== undefined);
      if (isAskedFor(definition, browser.address) && scope !== call.scope) {
        throw new RoundhouseError("conflict", `${definition.name} was not run: the page has changed to ${scope}`, {
          remedy: "Take a snapshot, and call it again if it is still wanted.",
        });
      }
      return browser.run(definition, input, call, this.#services.config.current.browser.timeout);
    });
  }

  async close(): Promise<void> {
    this.#ended = true;
    await (await this.#browser)?.close();
  }

  async #ensure(last: Browser | undefined, cwd: string): Promise<Browser> {
    if (!this.#ended && last?.alive && last.address === this.#services.config.current.browser.attach) return last;
    await last?.close();
    if (this.#ended) throw new RoundhouseError("closed", "The session has ended");
    const browser = await Browser.open(this.#services, cwd);
    this.current = browser;
    if (browser.address === undefined) browser.note("This is a new browser, with no earlier tabs or cookies.");
    return browser;
  }
}
