import type { Frame, JSHandle, Page } from "playwright-core";
import { type BrowserCall, pageOf } from "./browser-function.ts";
import { within } from "./within.ts";

const FRAME_WAIT_MS = 3000;

interface HidingAnimation {
  cancel(): void;
}
interface FrameElement {
  animate(keyframes: object, durationMs: number): HidingAnimation;
}

/** Asks each frame. One that has no document yet, or is stuck, gives undefined and does not hold up the rest. */
export function askFrames<Answer>(page: Page, ask: (frame: Frame) => Promise<Answer>): Promise<(Answer | undefined)[]> {
  return Promise.all(
    page.frames().map((frame) => {
      if (frame === page.mainFrame()) return ask(frame);
      return frame.url() === "" ? undefined : within(FRAME_WAIT_MS, ask(frame));
    }),
  );
}

/** An animation hides the frame without a change to the page's DOM or layout. */
async function hideFrame(frame: Frame): Promise<JSHandle<HidingAnimation>> {
  const element = await frame.frameElement();
  return element.evaluateHandle((node: FrameElement) => node.animate({ visibility: ["hidden", "hidden"] }, 30_000));
}

/** The user, or their browser, may have filled these in. */
function passwordsIn(frame: Frame): Promise<string[]> {
  return frame.locator("input[type=password]").evaluateAll((all: { value: string }[]) => all.map(({ value }) => value));
}

/** A field's value ends a line of the tree, in quotes if it has signs in it. */
function hide(passwords: string[], tree: string): string {
  const endings = passwords
    .map((password) => password.replace(/\s+/g, " ").trim())
    .flatMap((password) => (password ? [password, JSON.stringify(password)] : []));
  return endings.reduce((rest, ending) => rest.replaceAll(`: ${ending}\n`, ": [hidden]\n"), `${tree}\n`).slice(0, -1);
}

/** Playwright waits for every visible frame, even a lazy one that will not load, so silent frames are hidden meanwhile. */
export async function snapshotOf(call: BrowserCall): Promise<string> {
  const page = await pageOf(call);
  const frames = page.frames();
  const answers = await askFrames(page, passwordsIn);
  const silent = frames.filter((frame, index) => frame !== page.mainFrame() && !answers[index]);
  const animations = await Promise.all(silent.map((frame) => within(FRAME_WAIT_MS, hideFrame(frame))));
  try {
    const passwords = answers.flatMap((values) => values ?? []);
    const tree = hide(passwords, await page.ariaSnapshot({ ...call.limits, mode: "ai" }));
    return silent.length > 0 ? `${tree}\n[Frames left out, since they have not loaded: ${silent.length}.]` : tree;
  } finally {
    const lifted = animations.map((each) => each?.evaluate((animation) => animation.cancel()));
    await within(FRAME_WAIT_MS, Promise.all(lifted));
  }
}
