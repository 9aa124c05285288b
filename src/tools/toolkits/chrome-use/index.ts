import { skillDocuments } from "../skill-documents.ts";
import type { Toolkit } from "../toolkit.ts";
import { findChromium } from "./find-chromium.ts";
import { ACTING } from "./functions/acting.ts";
import { CAPTURING } from "./functions/capturing.ts";
import { DEBUGGING } from "./functions/debugging.ts";
import { NAVIGATING } from "./functions/navigating.ts";
import { READING } from "./functions/reading.ts";
import type { BrowserServices } from "./launch.ts";
import { isAskedFor, SessionBrowser, scopeOf } from "./session-browser.ts";

export function chromeUseToolkit(services: BrowserServices): Toolkit<SessionBrowser> {
  const { config, env } = services;
  return {
    name: "chrome-use",
    description: "Use a real browser: open pages, read them, click, fill in forms, take screenshots, debug web apps.",
    ...skillDocuments("chrome-use"),
    functions: [...NAVIGATING, ...READING, ...CAPTURING, ...ACTING, ...DEBUGGING].map((definition) => ({
      name: definition.name,
      description: definition.description,
      input: definition.input,
      get needsPermission() {
        return isAskedFor(definition, config.current.browser.attach);
      },
      scope: (input, state) => scopeOf(definition, input, state?.current, config.current.browser.attach !== undefined),
      run: (input, call) => call.state.run(definition, input, call),
    })),
    unavailable() {
      const { attach, path } = config.current.browser;
      if (attach === undefined) findChromium(env, path);
      return undefined;
    },
    start(session) {
      const browser = new SessionBrowser(services);
      session.onEnd(() => browser.close());
      return browser;
    },
  };
}
