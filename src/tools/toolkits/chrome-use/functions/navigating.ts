import type { Page, Response } from "playwright-core";
import { z } from "zod";
import { RoundhouseError, toErrorInfo } from "../../../../contracts/errors.ts";
import { type BrowserCall, browserFunction } from "../browser-function.ts";
import { snapshotOf } from "../snapshot.ts";
import { excerpt } from "../text.ts";
import { within } from "../within.ts";

/** A page whose images or trackers never arrive is still usable. */
const LOAD_WAIT_MS = 3000;
const REPLACE_WAIT_MS = 10_000;

const url = z
  .string()
  .trim()
  .refine(
    (text) => /^(https?:\/\/|file:|data:|about:blank$)/i.test(text) && URL.canParse(text),
    "expected a whole http, https, file or data URL, such as http://localhost:3000",
  );

type Move = (
  page: Page,
  options: BrowserCall["limits"] & { waitUntil: "domcontentloaded" },
) => Promise<Response | null>;

/** Playwright gives up when a page that was already on its way is shown first. The one that was asked for follows. */
async function replaces(page: Page, earlier: string, { limits }: BrowserCall): Promise<boolean> {
  const replaced = page.waitForURL(({ href }) => href !== earlier, { ...limits, waitUntil: "commit" }).then(() => true);
  if (!(await within(REPLACE_WAIT_MS, replaced))) return false;
  await page.waitForLoadState("domcontentloaded", limits);
  return true;
}

/** Answers with the start of the new page's snapshot, which spares the model a call. */
async function move(call: BrowserCall, how: Move): Promise<string> {
  const tab = await call.tabs.current();
  const { page } = tab;
  let response: Response | null | undefined;
  try {
    response = await how(page, { ...call.limits, waitUntil: "domcontentloaded" });
  } catch (error) {
    const { message } = toErrorInfo(error);
    if (message.includes("Download is starting")) return "The address is a download.";
    // Chromium shows its error page a moment later.
    if (/net::ERR_(?!ABORTED)/.test(message)) await within(LOAD_WAIT_MS, page.waitForURL(/^chrome-error:/));
    const earlier = /interrupted by another navigation to "(.*)"/.exec(message)?.[1];
    if (!earlier || !(await replaces(page, earlier, call))) throw error;
    response = tab.requests.findLast(
      ({ request }) => request.isNavigationRequest() && !request.frame().parentFrame(),
    )?.response;
  }
  await within(LOAD_WAIT_MS, page.waitForLoadState("load", call.limits));
  const status = response && response.status() >= 400 ? `HTTP ${response.status()}\n` : "";
  return status + (excerpt(await snapshotOf(call), 0, call.room) || "The page is empty.");
}

async function checked(address: string, call: BrowserCall): Promise<string> {
  const { protocol, href } = new URL(address);
  if (protocol === "file:") await call.checkFile(href);
  return href;
}

async function travel(call: BrowserCall, step: 1 | -1): Promise<string> {
  const devtools = await (await call.tabs.current()).devtools;
  const { currentIndex, entries } = await devtools.send("Page.getNavigationHistory");
  const entry = entries[currentIndex + step];
  if (!entry) throw new RoundhouseError("not_found", `This tab has no ${step < 0 ? "earlier" : "later"} page`);
  await checked(entry.url, call);
  return move(call, (page, options) => (step < 0 ? page.goBack(options) : page.goForward(options)));
}

export const NAVIGATING = [
  browserFunction({
    name: "list_tabs",
    anyPage: true,
    description: "List the open tabs.",
    input: z.object({}),
    harmless: true,
    despiteDialog: true,
    async run(_, { tabs, room }) {
      const lines = tabs.all.map(async (tab) => `${await tab.describe()}${tab === tabs.selected ? " (current)" : ""}`);
      return excerpt((await Promise.all(lines)).join("\n"), 0, room) || "No tab is open.";
    },
  }),
  browserFunction({
    name: "new_tab",
    anyPage: true,
    description: "Open a tab and make it the current one.",
    input: z.object({ url: url.optional() }),
    async run(input, call) {
      const address = input.url && (await checked(input.url, call));
      await call.tabs.open();
      return address ? move(call, (page, options) => page.goto(address, options)) : "Opened a blank tab.";
    },
  }),
  browserFunction({
    name: "select_tab",
    description: "Make a tab the current one.",
    input: z.object({ tab: z.int() }),
    harmless: true,
    async run(input, { tabs }) {
      const tab = tabs.get(input.tab);
      tabs.select(tab);
      await tab.page.bringToFront();
      return tab.describe();
    },
  }),
  browserFunction({
    name: "close_tab",
    description: "Close a tab, by default the current one.",
    input: z.object({ tab: z.int().optional() }),
    harmless: true,
    despiteDialog: true,
    async run(input, { tabs }) {
      const tab = input.tab === undefined ? tabs.selected : tabs.get(input.tab);
      if (!tab) throw new RoundhouseError("not_found", "There is no current tab");
      // A browser with a window exits with its last tab, and its cookies would go with it.
      if (tabs.all.length === 1) await tabs.open();
      await tab.page.close();
      return `Closed tab ${tab.id}.${tabs.selected ? ` Tab ${tabs.selected.id} is the current one.` : ""}`;
    },
  }),
  browserFunction({
    name: "navigate",
    anyPage: true,
    description: "Open a URL in the current tab, and return its snapshot.",
    input: z.object({ url }),
    async run(input, call) {
      const address = await checked(input.url, call);
      return move(call, (page, options) => page.goto(address, options));
    },
  }),
  browserFunction({
    name: "go_back",
    description: "Go to the tab's previous page.",
    input: z.object({}),
    run: (_, call) => travel(call, -1),
  }),
  browserFunction({
    name: "go_forward",
    description: "Go to the tab's next page.",
    input: z.object({}),
    run: (_, call) => travel(call, 1),
  }),
  browserFunction({
    name: "reload",
    description: "Load the page again.",
    input: z.object({}),
    run: (_, call) => move(call, (page, options) => page.reload(options)),
  }),
];
