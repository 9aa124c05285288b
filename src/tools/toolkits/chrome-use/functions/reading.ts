import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import { z } from "zod";
import { RoundhouseError } from "../../../../contracts/errors.ts";
import { browserFunction, element, locate, pageOf, target } from "../browser-function.ts";
import { shownText } from "../page-text.ts";
import { askFrames, snapshotOf } from "../snapshot.ts";
import { excerpt, offset } from "../text.ts";

const POLL_MS = 100;

async function showsText(page: Page, text: string): Promise<boolean> {
  return (await askFrames(page, (frame) => frame.getByText(text).filter({ visible: true }).count())).some(Boolean);
}

export const READING = [
  browserFunction({
    name: "wait_for",
    description: "Wait until a text or an element shows (or is gone), or the URL contains a text. With none, pause.",
    input: z.object({
      text: z.string().min(1).optional(),
      target: target.optional(),
      url_contains: z.string().min(1).optional(),
      gone: z.boolean().default(false),
      seconds: z.number().positive().max(120).default(10).describe("at most"),
    }),
    harmless: true,
    extraTime: ({ seconds }) => seconds,
    async run({ text, target, url_contains: address, gone, seconds }, call) {
      const { signal } = call.limits;
      const awaited = [text, target, address].filter(Boolean).map((part) => JSON.stringify(part));
      if (awaited.length === 0) return sleep(seconds * 1000, `Waited ${seconds} s.`, { signal });
      for (const end = Date.now() + seconds * 1000; ; await sleep(POLL_MS, undefined, { signal })) {
        const page = await pageOf(call);
        const present = [
          ...(text ? [await showsText(page, text)] : []),
          ...(target ? [(await locate(page, target).filter({ visible: true }).count()) > 0] : []),
          ...(address ? [page.url().includes(address)] : []),
        ];
        if (present.every((is) => is === !gone)) return gone ? "It is gone." : "It is there.";
        if (Date.now() < end) continue;
        const problem = `After ${seconds} s, ${awaited.join(" and ")} ${gone ? "is still" : "is not"} there`;
        throw new RoundhouseError("not_found", problem);
      }
    },
  }),
  browserFunction({
    name: "snapshot",
    description: "The page as an accessibility tree with element refs, including frames and shadow roots.",
    input: z.object({ find: z.string().min(1).optional().describe("only the lines with this text"), offset }),
    harmless: true,
    async run({ find, offset }, call) {
      const tree = await snapshotOf(call);
      if (find === undefined) return excerpt(tree, offset, call.room) || "The page is empty.";
      const found = tree.split("\n").filter((line) => line.toLowerCase().includes(find.toLowerCase()));
      return excerpt(found.map((line) => line.trim()).join("\n"), offset, call.room) || "No line has that text.";
    },
  }),
  browserFunction({
    name: "get_text",
    description: "The visible text of an element, or of the page with its frames and shadow roots.",
    input: z.object({ target: target.optional(), offset }),
    harmless: true,
    async run({ target, offset }, call) {
      if (target) return excerpt(await (await element(call, target)).evaluate(shownText), offset, call.room);
      const texts = await askFrames(await pageOf(call), (frame) =>
        frame.evaluate<string>(`(${shownText})(document.documentElement)`),
      );
      return excerpt(texts.filter(Boolean).join("\n\n"), offset, call.room);
    },
  }),
];
