import type { Locator, Page } from "playwright-core";
import { z } from "zod";
import { RoundhouseError } from "../../../contracts/errors.ts";
import type { ToolOutput } from "../../../contracts/events.ts";
import { fileNamed, freePath, writeNewFile } from "../local-file.ts";
import type { ToolkitCall } from "../toolkit.ts";
import type { Tabs } from "./tabs.ts";

/** What one function works with. */
export interface BrowserCall extends Pick<ToolkitCall, "files" | "session" | "present"> {
  tabs: Tabs;
  /** For Playwright's calls. The signal is their only time limit. */
  limits: { signal: AbortSignal; timeout: 0 };
  /** How many bytes a result may have. */
  room: number;
  /** Throws unless the session may open this `file:` URL. */
  checkFile(url: string): Promise<void>;
}

export interface BrowserFunction<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  description: string;
  input: Input;
  /** It sends no input to a page and opens no address, so it needs no permission in the session's own browser. */
  harmless?: boolean;
  /** It does not need the page to answer, so it also works while a dialog is open. */
  despiteDialog?: boolean;
  /** It does not act on the page that is open, so a permission for it is not tied to that page. */
  anyPage?: boolean;
  /** Seconds on top of the usual time limit. */
  extraTime?(input: z.output<Input>): number;
  run(input: z.output<Input>, call: BrowserCall): Promise<string | ToolOutput[]>;
}

export function browserFunction<Input extends z.ZodObject>(definition: BrowserFunction<Input>): BrowserFunction {
  return definition;
}

const REF = /^\[?(?:ref=)?((?:f\d+)?e\d+)\]?$/;

/** A ref from a snapshot, or a CSS selector. */
export const target = z.string().trim().min(1);

export async function pageOf({ tabs }: BrowserCall): Promise<Page> {
  return (await tabs.usable()).page;
}

export function locate(page: Page, refOrSelector: string): Locator {
  const ref = REF.exec(refOrSelector)?.[1];
  return ref ? page.getByRef(ref) : page.locator(refOrSelector);
}

/** The one element that is meant. It fails at once where Playwright would wait for it to appear. */
export async function element(call: BrowserCall, refOrSelector: string): Promise<Locator> {
  const locator = locate(await pageOf(call), refOrSelector);
  const count = await locator.count().catch((error: unknown) => {
    // The frame of a ref may have gone.
    if (REF.test(refOrSelector)) return 0;
    throw error;
  });
  if (count === 1) return locator;
  throw new RoundhouseError("not_found", `${refOrSelector} matches ${count === 0 ? "no" : count} elements`, {
    remedy: "Take a new snapshot and use a ref from it.",
  });
}

/** Writes a new file and shows it in the chat. */
export async function save(call: BrowserCall, path: string, extension: string, bytes: Uint8Array): Promise<string> {
  const { cwd } = call.session;
  const free = await freePath(call.files, cwd, fileNamed(cwd, path, "page", extension));
  const saved = await writeNewFile(free, bytes);
  await call.present(saved);
  return `Saved ${saved}`;
}
