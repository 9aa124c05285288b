import type { BrowserContext, Dialog, Page } from "playwright-core";
import { RoundhouseError } from "../../../contracts/errors.ts";
import { shorten } from "../../../contracts/text.ts";
import { Tab } from "./tab.ts";

const WEB_PAGE = /^(https?|about|data|blob|chrome-error):/;
const MAX_TABS = 30;

/** A browser's tabs, the one that is in use, and the dialogs that pages have opened. */
export class Tabs {
  readonly #context: BrowserContext;
  readonly #attached: boolean;
  readonly #note: (text: string) => void;
  /** Called when a dialog comes to block the agent. */
  onDialog: (() => void) | undefined;
  readonly #tabs = new Map<Page, Tab>();
  /** In the user's browser, only those that the agent opened. */
  readonly #own = new Set<Tab>();
  readonly #dialogs = new Set<Dialog>();
  #selected: Tab | undefined;
  #lastId = 0;

  constructor(context: BrowserContext, attached: boolean, note: (text: string) => void) {
    this.#context = context;
    this.#attached = attached;
    this.#note = note;
    for (const page of context.pages()) this.#add(page);
    context.on("page", async (page) => {
      const tab = this.#add(page);
      const opener = await page.opener().then((from) => from && this.#tabs.get(from));
      if (!opener || !this.#inUse(opener)) return;
      this.#own.add(tab);
      if (this.#own.size > MAX_TABS) {
        note(`A pop-up was closed, because ${MAX_TABS} tabs are open.`);
        return page.close().catch(() => {});
      }
      note(`Tab ${opener.id} opened tab ${tab.id}. select_tab switches to it.`);
    });
    context.on("dialog", (dialog) => {
      this.#dialogs.add(dialog);
      if (this.dialog) this.onDialog?.();
    });
    context.on("dialogclosed", (dialog) => this.#dialogs.delete(dialog));
  }

  get all(): Tab[] {
    return [...this.#tabs.values()];
  }

  get own(): Tab[] {
    return [...this.#own];
  }

  /** A tab of the user's is never taken unless it was selected. */
  get selected(): Tab | undefined {
    this.#selected ??= this.own.at(-1);
    return this.#selected;
  }

  /** Tabs that opened each other share a thread, so a dialog in any of them counts. */
  get dialog(): Dialog | undefined {
    return [...this.#dialogs].find((dialog) => {
      const tab = this.all.find(({ page }) => page === dialog.page());
      return tab ? this.#inUse(tab) : !this.#attached;
    });
  }

  async answerDialog(accept: boolean, text: string | undefined): Promise<void> {
    const { dialog } = this;
    if (!dialog) throw new RoundhouseError("not_found", "No dialog is open");
    this.#dialogs.delete(dialog);
    await (accept ? dialog.accept(text) : dialog.dismiss());
  }

  async current(): Promise<Tab> {
    return this.selected ?? this.open();
  }

  /** The current tab, to read or act on. Nothing checks which files a local page loads in the user's browser. */
  async usable(): Promise<Tab> {
    const tab = await this.current();
    const url = tab.page.url();
    if (url === "" || WEB_PAGE.test(url) || (url.startsWith("file:") && !this.#attached)) return tab;
    throw new RoundhouseError("forbidden", `Tab ${tab.id} shows ${shorten(url, 100)}, which is not a web page`, {
      remedy: "Use another tab.",
    });
  }

  async open(): Promise<Tab> {
    const tab = this.#add(await this.#context.newPage());
    this.#own.add(tab);
    this.#selected = tab;
    return tab;
  }

  get(id: number): Tab {
    const tab = this.all.find((each) => each.id === id);
    if (tab) return tab;
    throw new RoundhouseError("not_found", `There is no tab ${id}`, { remedy: "list_tabs shows the open ones." });
  }

  select(tab: Tab): void {
    this.#selected = tab;
  }

  #inUse(tab: Tab): boolean {
    return tab === this.#selected || this.#own.has(tab);
  }

  #add(page: Page): Tab {
    const known = this.#tabs.get(page);
    if (known) return known;
    const tab = new Tab(++this.#lastId, page);
    this.#tabs.set(page, tab);
    if (!this.#attached) this.#own.add(tab);
    page.on("close", () => {
      this.#tabs.delete(page);
      this.#own.delete(tab);
      if (this.#selected === tab) this.#selected = undefined;
      for (const dialog of this.#dialogs) if (dialog.page() === page) this.#dialogs.delete(dialog);
    });
    page.on("crash", () => {
      if (!this.#own.has(tab)) return;
      this.#note(`Tab ${tab.id} crashed and was closed.`);
      page.close().catch(() => {});
    });
    return tab;
  }
}
