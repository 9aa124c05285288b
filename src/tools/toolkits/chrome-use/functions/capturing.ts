import { z } from "zod";
import { RoundhouseError } from "../../../../contracts/errors.ts";
import { type BrowserCall, browserFunction, element, pageOf, save, target } from "../browser-function.ts";

/** Anthropic refuses a larger image once a conversation holds many. */
export const MAX_PIXELS = 2000;
const MAX_SAVED_PIXELS = 16_000;
/** A photograph is several times smaller as a JPEG. */
const MAX_PNG_BYTES = 750_000;
const WHOLE_VIEW = { x: 0, y: 0, width: MAX_PIXELS, height: MAX_PIXELS };
const WHOLE_PAGE = `({ x: 0, y: 0, width: ${MAX_SAVED_PIXELS},
  height: Math.max(innerHeight, document.documentElement.scrollHeight, document.body?.scrollHeight ?? 0) })`;

function atMost(pixels: number, area: Area): Area {
  return { ...area, width: Math.min(area.width, pixels), height: Math.min(area.height, pixels) };
}

interface Area {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** With `fullPage`, the area is measured from the corner of the page, and otherwise from that of the view. */
async function areaOf(call: BrowserCall, refOrSelector: string): Promise<{ whole: Area; fullPage: boolean }> {
  const locator = await element(call, refOrSelector);
  await locator.scrollIntoViewIfNeeded(call.limits);
  const box = await locator.boundingBox(call.limits);
  if (!box) throw new RoundhouseError("not_found", `${refOrSelector} is not visible`);
  const view = await locator
    .page()
    .evaluate<Area>("({ x: scrollX, y: scrollY, width: innerWidth, height: innerHeight })");
  const fullPage = box.width > view.width || box.height > view.height;
  const [left, top] = fullPage ? [box.x + view.x, box.y + view.y] : [box.x, box.y];
  const [x, y] = [Math.max(left, 0), Math.max(top, 0)];
  return { fullPage, whole: { x, y, width: left + box.width - x, height: top + box.height - y } };
}

export const CAPTURING = [
  browserFunction({
    name: "screenshot",
    description: "An image of what is in view, of an element, or of the whole page.",
    input: z.object({
      target: target.optional(),
      full_page: z.boolean().default(false),
      top: z.int().nonnegative().default(0).describe("with full_page or target: the first row of pixels"),
      path: z.string().min(1).optional().describe("also save it as a PNG and show it to the user"),
    }),
    harmless: true,
    async run({ target, full_page, top, path }, call) {
      const page = await pageOf(call);
      const { whole, fullPage } = target
        ? await areaOf(call, target)
        : { fullPage: full_page, whole: full_page ? await page.evaluate<Area>(WHOLE_PAGE) : WHOLE_VIEW };
      const skipped = fullPage ? top : 0;
      const { height } = whole;
      if (skipped >= height) throw new RoundhouseError("invalid_input", `It is only ${Math.round(height)} pixels high`);
      const area = { ...whole, y: whole.y + skipped, height: height - skipped };
      const options = { ...call.limits, fullPage, clip: atMost(MAX_PIXELS, area), scale: "css" as const };
      const png = await page.screenshot(options);
      const image = png.length > MAX_PNG_BYTES ? await page.screenshot({ ...options, type: "jpeg", quality: 70 }) : png;
      const end = skipped + MAX_PIXELS;
      const forFile = { ...options, clip: atMost(MAX_SAVED_PIXELS, area) };
      const lines = [
        height > end && `This is pixels ${top} to ${end} of ${Math.round(height)}. Go on with top ${end}.`,
        path && (await save(call, path, ".png", fullPage ? await page.screenshot(forFile) : png)),
      ];
      return [
        { type: "image", mediaType: image === png ? "image/png" : "image/jpeg", data: image.toString("base64") },
        { type: "text", text: lines.filter(Boolean).join("\n") },
      ];
    },
  }),
  browserFunction({
    name: "save_pdf",
    description: "Print the page to a PDF file and show it to the user.",
    input: z.object({
      path: z.string().min(1),
      paper: z.enum(["A4", "A3", "Letter", "Legal"]).default("A4"),
      landscape: z.boolean().default(false),
    }),
    harmless: true,
    async run({ path, paper, landscape }, call) {
      const pdf = await (await pageOf(call)).pdf({ format: paper, landscape, printBackground: true });
      // Printing cannot be aborted, and a call that has ended must not ask for a file.
      call.limits.signal.throwIfAborted();
      return save(call, path, ".pdf", pdf);
    },
  }),
];
