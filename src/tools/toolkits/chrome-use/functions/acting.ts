import type { Locator } from "playwright-core";
import { z } from "zod";
import { RoundhouseError, toErrorInfo } from "../../../../contracts/errors.ts";
import { shorten } from "../../../../contracts/text.ts";
import { existingFile } from "../../local-file.ts";
import { type BrowserCall, browserFunction, element, pageOf, target } from "../browser-function.ts";
import { readFailure } from "../text.ts";

/** What the functions that run in a page use of its elements. */
interface PageElement {
  localName: string;
  type?: string;
  options?: Iterable<{ value: string; label: string }>;
  scrollLeft: number;
  scrollTop: number;
  scrollBy(options: { left: number; top: number; behavior: "instant" }): void;
}

const fieldValue = z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]);

/** Playwright would wait for a missing option to appear, so it is looked for first. */
async function choose(call: BrowserCall, list: Locator, wanted: string[]): Promise<string[]> {
  const options = await list.evaluate(
    (node: PageElement) => node.options && Array.from(node.options, ({ value, label }) => ({ value, label })),
  );
  if (!options) return list.selectOption(wanted, call.limits);
  // A snapshot shows a non-breaking space as a plain one.
  const plain = (text: string): string => text.replace(/\s+/g, " ").trim();
  const found = wanted.map((name) => ({
    index: options.findIndex(({ value, label }) => value === name || plain(label) === plain(name)),
  }));
  const missing = wanted[found.findIndex(({ index }) => index < 0)];
  if (missing === undefined) return list.selectOption(found, call.limits);
  throw new RoundhouseError("not_found", `There is no option "${missing}"`, {
    remedy: shorten(`There are: ${options.map(({ label }) => label).join(", ")}.`, 800),
  });
}

async function setField(call: BrowserCall, refOrSelector: string, value: z.infer<typeof fieldValue>): Promise<void> {
  const field = await element(call, refOrSelector);
  const kind = await field.evaluate((node: PageElement) => (node.localName === "input" ? node.type : node.localName));
  const text = String(value);
  if (kind === "select") await choose(call, field, Array.isArray(value) ? value : [text]);
  else if (typeof value === "boolean" || kind === "checkbox" || kind === "radio") {
    if (text !== "true" && text !== "false") throw new RoundhouseError("invalid_input", "It takes true or false");
    await field.setChecked(text === "true", call.limits);
  } else await field.fill(text, call.limits);
}

export const ACTING = [
  browserFunction({
    name: "click",
    description: "Click an element.",
    input: z.object({
      target,
      button: z.enum(["left", "right", "middle"]).default("left"),
      double: z.boolean().default(false),
      modifiers: z.array(z.enum(["Alt", "Control", "Meta", "Shift"])).optional(),
    }),
    async run({ target, button, double, modifiers }, call) {
      await (await element(call, target)).click({ ...call.limits, button, modifiers, clickCount: double ? 2 : 1 });
      return "Clicked.";
    },
  }),
  browserFunction({
    name: "hover",
    description: "Move the pointer over an element.",
    input: z.object({ target }),
    harmless: true,
    async run({ target }, call) {
      await (await element(call, target)).hover(call.limits);
      return "The pointer is over it.";
    },
  }),
  browserFunction({
    name: "drag",
    description: "Drag one element onto another.",
    input: z.object({ target, onto: target }),
    async run({ target, onto }, call) {
      await (await element(call, target)).dragTo(await element(call, onto), { ...call.limits, steps: 5 });
      return "Dropped.";
    },
  }),
  browserFunction({
    name: "fill",
    description: "Replace the text of a field.",
    input: z.object({ target, text: z.string(), submit: z.boolean().default(false).describe("then press Enter") }),
    async run({ target, text, submit }, call) {
      const field = await element(call, target);
      await field.fill(text, call.limits);
      if (submit) await field.press("Enter", call.limits);
      return submit ? "Filled in, and pressed Enter." : "Filled in.";
    },
  }),
  browserFunction({
    name: "fill_form",
    description: "Set several fields in order: text, true or false for a checkbox or radio, options for a select.",
    input: z.object({
      fields: z
        .array(z.strictObject({ target, value: fieldValue }))
        .min(1)
        .max(100),
    }),
    extraTime: ({ fields }) => fields.length,
    async run({ fields }, call) {
      for (const [index, { target, value }] of fields.entries()) {
        await setField(call, target, value).catch((error: unknown) => {
          if (call.limits.signal.aborted) throw error;
          const { code, message, remedy } = toErrorInfo(error);
          const problem = `Stopped at field ${index + 1} (${target}): ${readFailure(message).problem}`;
          throw new RoundhouseError(code, problem, { remedy });
        });
      }
      return `Set ${fields.length} field${fields.length > 1 ? "s" : ""}.`;
    },
  }),
  browserFunction({
    name: "select_option",
    description: "Choose options of a select element, by label or value.",
    input: z.object({ target, options: z.array(z.string()) }),
    async run({ target, options }, call) {
      const chosen = await choose(call, await element(call, target), options);
      return shorten(`Selected ${JSON.stringify(chosen)}.`, call.room);
    },
  }),
  browserFunction({
    name: "press_key",
    description: "Press a key, such as Enter, ArrowDown, a or Control+A, on an element or wherever the focus is.",
    input: z.object({ key: z.string().min(1), target: target.optional() }),
    async run({ key, target }, call) {
      if (target) await (await element(call, target)).press(key, call.limits);
      else await (await pageOf(call)).keyboard.press(key);
      return "Pressed.";
    },
  }),
  browserFunction({
    name: "scroll",
    description: "Scroll the page or an element by pixels (negative for up or left), or bring an element into view.",
    input: z.object({ target: target.optional(), down: z.number().optional(), right: z.number().optional() }),
    harmless: true,
    async run({ target, down, right }, call) {
      const area = target === undefined ? undefined : await element(call, target);
      if (down === undefined && right === undefined) {
        if (!area) throw new RoundhouseError("invalid_input", "Give target, down or right");
        await area.scrollIntoViewIfNeeded(call.limits);
        return "It is in view.";
      }
      const page = await pageOf(call);
      const handle = await (area?.evaluateHandle((node) => node) ?? page.evaluateHandle("document.scrollingElement"));
      const scrolled = handle.evaluate(
        (node: PageElement, by) => {
          const before = [node.scrollTop, node.scrollLeft].join();
          node.scrollBy({ ...by, behavior: "instant" });
          const { scrollTop: top, scrollLeft: left } = node;
          return { top, left, moved: [top, left].join() !== before };
        },
        { top: down ?? 0, left: right ?? 0 },
      );
      const { top, left, moved } = await scrolled.finally(() => handle.dispose());
      const place = `${Math.round(top)} pixels down, ${Math.round(left)} right`;
      return moved ? `Now at ${place}.` : `Still at ${place}: this is the end, or another element scrolls.`;
    },
  }),
  browserFunction({
    name: "upload_file",
    description: "Give local files to a file input, or to the button that opens a file chooser.",
    input: z.object({ target, paths: z.array(z.string().min(1)).min(1).max(20) }),
    async run({ target, paths }, call) {
      const control = await element(call, target);
      const files: string[] = [];
      for (const path of paths) files.push(await existingFile(call.files, path));
      if (await control.evaluate((node: PageElement) => node.type === "file")) {
        await control.setInputFiles(files, call.limits);
      } else {
        const opened = control.page().waitForEvent("filechooser", call.limits);
        const [chooser] = await Promise.all([opened, control.click(call.limits)]);
        await chooser.setFiles(files, call.limits);
      }
      return `Attached ${files.join(", ")}.`;
    },
  }),
  browserFunction({
    name: "handle_dialog",
    description: "Accept or dismiss the page's open alert, confirm, prompt or leave-page dialog.",
    input: z.object({ accept: z.boolean(), text: z.string().optional().describe("the answer to a prompt") }),
    despiteDialog: true,
    async run({ accept, text }, { tabs }) {
      await tabs.answerDialog(accept, text);
      return accept ? "Accepted." : "Dismissed.";
    },
  }),
];
