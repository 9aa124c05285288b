import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { accessibilityFindings, openApp, screenshots } from "../support/browser.ts";
import { writeFiles } from "../support/sandbox.ts";
import { startServer } from "../support/server.ts";
import { call, startToolWorld } from "../tools/support.ts";

const SCRIPT = `<script>localStorage.setItem("ran", "yes")</script>`;
const SVG = `<svg xmlns="http://www.w3.org/2000/svg" width="120" height="40"><rect width="120" height="40" fill="teal"/>${SCRIPT}</svg>`;

/** One second of silence: 8,000 samples of one byte. */
function wav() {
  const header = "52494646641f000057415645666d74201000000001000100401f0000401f00000100080064617461401f0000";
  return Buffer.concat([Buffer.from(header, "hex"), Buffer.alloc(8000, 128)]);
}

/** Runs in the browser. */
async function recordVideo() {
  const canvas = Object.assign(document.createElement("canvas"), { width: 320, height: 90 });
  const recorder = new MediaRecorder(canvas.captureStream(), { mimeType: "video/webm" });
  const painting = setInterval(() => canvas.getContext("2d").fillRect(0, 0, 320, 90), 20);
  const parts = [];
  await new Promise((resolve) => {
    recorder.ondataavailable = ({ data }) => {
      parts.push(data);
      if (parts.filter(({ size }) => size > 0).length === 3) recorder.stop();
    };
    recorder.onstop = resolve;
    recorder.start(50);
  });
  clearInterval(painting);
  return [...new Uint8Array(await new Blob(parts).arrayBuffer())];
}

test("presented files are shown, played and downloaded, and none can run script", async (context) => {
  const world = await startToolWorld();
  const server = await startServer(world);
  const { sessionId } = await server.client.call("agent:createSession", { cwd: world.project, engine: "light" });
  const { page } = await openApp(context, server, `/sessions/${sessionId}`);
  const files = {
    "chart.png": await page.screenshot({ clip: { x: 0, y: 0, width: 240, height: 90 } }),
    "voice.wav": wav(),
    "clip.webm": Buffer.from(await page.evaluate(recordVideo)),
    "logo.svg": SVG,
    "report.html": SCRIPT,
    "broken.png": SCRIPT,
  };
  for (const [name, contents] of Object.entries(files)) writeFileSync(join(world.project, name), contents);
  world.queue.push(
    ...Object.keys(files).map((path) => call("roundhouse-present", "present", { path, caption: `About ${path}` })),
  );
  await server.client.call("agent:send", { sessionId, text: "Show me" });

  const figure = (name: string) => page.getByRole("figure", { name, exact: true });
  const property = (name: string, tag: string, key: string) =>
    figure(name)
      .locator(tag)
      .first()
      .evaluate((element, given) => element[given], key);
  await expect.poll(() => property("chart.png", "img", "naturalWidth")).toBe(240);
  await expect.poll(() => property("logo.svg", "img", "naturalWidth")).toBe(120);
  await expect.poll(() => property("voice.wav", "audio", "duration")).toBe(1);
  await expect.poll(() => property("clip.webm", "video", "videoWidth")).toBe(320);
  await figure("broken.png").getByText("cannot show the file").waitFor();
  expect(await property("logo.svg", "img", "src")).toMatch(/^data:/);

  const saving = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download report.html" }).click();
  const saved = await saving;
  expect([saved.suggestedFilename(), readFileSync(await saved.path(), "utf8")]).toEqual(["report.html", SCRIPT]);
  expect(await page.evaluate(() => localStorage.getItem("ran"))).toBeNull();
  expect(await accessibilityFindings(page)).toEqual([]);
  await screenshots(page, "presented-end");

  writeFiles(world.project, { "chart.png": "changed" });
  await page.reload();
  await figure("chart.png").scrollIntoViewIfNeeded();
  await expect.poll(() => property("chart.png", "img", "naturalWidth")).toBe(240);
  await screenshots(page, "presented");
});

test("a large attached picture is fetched apart from the log, and stays with an edited message", async (context) => {
  const world = await startToolWorld();
  const server = await startServer(world);
  const { sessionId } = await server.client.call("agent:createSession", { cwd: world.project, engine: "light" });
  const { page } = await openApp(context, server, `/sessions/${sessionId}`);
  const picture = await page.screenshot({ clip: { x: 0, y: 0, width: 240, height: 90 } });
  const data = Buffer.concat([picture, Buffer.alloc(1_000_000)]).toString("base64");
  const attachments = [{ name: "big.png", mediaType: "image/png", data }];
  await server.client.call("agent:send", { sessionId, text: "Look", attachments });
  const shown = page.getByRole("img", { name: "big.png" });
  await expect.poll(() => shown.evaluate((image: HTMLImageElement) => image.naturalWidth)).toBe(240);
  await expect.poll(async () => (await server.client.call("agent:getSession", { sessionId })).status).toBe("idle");

  await page.getByText("Look", { exact: true }).last().hover();
  await page.getByRole("button", { name: /^Edit/ }).click();
  await page.keyboard.type(" again");
  await page.keyboard.press("Enter");
  await expect.poll(() => world.provider.requests.at(-1)?.userText).toContain("again");
  await expect.poll(async () => (await shown.getAttribute("src")) === `data:image/png;base64,${data}`).toBe(true);

  writeFileSync(join(world.project, "read.png"), Buffer.concat([picture, Buffer.alloc(100_000)]));
  world.queue.push({ name: "Read", input: { file_path: "read.png" } });
  await server.client.call("agent:send", { sessionId, text: "Read it" });
  const read = page.getByRole("img", { name: /^Image from/ });
  await expect.poll(() => read.evaluate((image: HTMLImageElement) => image.naturalWidth)).toBe(240);
  await screenshots(page, "attached");
});
