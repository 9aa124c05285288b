import { z } from "zod";
import { RoundhouseError } from "../../../../contracts/errors.ts";
import { browserFunction, element, pageOf, type Scene, save, target } from "../scene.ts";

/** Anthropic refuses a larger image once a conversation holds many. */
export const MAX_PIXELS = 2000;
const MAX_SAVED_PIXELS = 16_000;
/** A photograph is several times smaller as a JPEG. */
const MAX_PNG_BYTES = 750_000;

interface Area {
  x: number;
  y: number;
  width: number;
  height: number;
}

async function areaOf(scene: Scene, refOrSelector: string): Promise<Area> {
  const locator = await element(scene, refOrSelector);
  await locator.scrollIntoViewIfNeeded(scene.limits);
  const box = await locator.boundingBox(scene.limits);
  if (!box) throw new RoundhouseError("not_found", `${refOrSelector} is not visible`);
  const [x, y] = [Math.max(box.x, 0), Math.max(box.y, 0)];
  return { x, y, width: box.x + box.width - x, height: box.y + box.height - y };
}

export const CAPTURING = [
  browserFunction({
    name: "screenshot",
    description: "An image of what is in view, of an element, or of the whole page.",
    input: z.object({
      target: target.optional(),
      full_page: z.boolean().default(false),
      top: z.int().nonnegative().default(0).describe("with full_page: the first row of pixels"),
      path: z.string().min(1).optional().describe("also save it as a PNG and show it to the user"),
    }),
    harmless: true,
    async run({ target, full_page, top, path }, scene) {
      const page = await pageOf(scene);
      const fullPage = full_page && !target;
      const whole = { x: 0, y: fullPage ? top : 0, width: MAX_SAVED_PIXELS, height: MAX_SAVED_PIXELS };
      const area = target ? await areaOf(scene, target) : whole;
      const clip = { ...area, width: Math.min(area.width, MAX_PIXELS), height: Math.min(area.height, MAX_PIXELS) };
      const options = { ...scene.limits, fullPage, clip, scale: "css" as const };
      const png = await page.screenshot(options);
      const image = png.length > MAX_PNG_BYTES ? await page.screenshot({ ...options, type: "jpeg", quality: 70 }) : png;
      const height = fullPage ? await page.evaluate<number>("document.documentElement.scrollHeight") : 0;
      const end = top + MAX_PIXELS;
      const lines = [
        height > end && `This is pixels ${top} to ${end} of ${height}. Go on with top ${end}.`,
        path && (await save(scene, path, ".png", fullPage ? await page.screenshot({ ...options, clip: area }) : png)),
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
    async run({ path, paper, landscape }, scene) {
      const pdf = await (await pageOf(scene)).pdf({ format: paper, landscape, printBackground: true });
      // Printing cannot be aborted, and a call that has ended must not ask for a file.
      scene.limits.signal.throwIfAborted();
      return save(scene, path, ".pdf", pdf);
    },
  }),
];
