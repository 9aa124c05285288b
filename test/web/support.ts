import type { Page } from "playwright-core";
import { expect, type TestContext } from "vitest";
import { accessibilityFindings, openApp, screenshots } from "../support/browser.ts";
import { byTag, startWorld } from "../support/host.ts";
import { startServer } from "../support/server.ts";

type Plans = Parameters<typeof byTag>[0];

/** A server, its scripted model, and a browser on the page that starts a session. */
export async function startChat(context: TestContext, plansIn: (project: string) => Plans, format = "openai-chat") {
  const plans: Plans = {};
  const world = await startWorld(byTag(plans));
  Object.assign(plans, plansIn(world.project));
  Object.assign(world.config.providers.mock, { format, baseUrl: world.provider.baseUrl(format) });
  world.writeConfig(world.config);
  const server = await startServer(world);
  const app = await openApp(context, server);
  return { ...app, world, server, transcript: app.page.getByRole("region", { name: "Transcript" }) };
}

export const composer = (page: Page) => page.getByRole("textbox", { name: "Message", exact: true });
export const button = (within: Pick<Page, "getByRole">, name: string | RegExp) =>
  within.getByRole("button", { name, exact: true });

export async function say(page: Page, text: string) {
  await composer(page).fill(text);
  await composer(page).press("Enter");
  await expect.poll(() => composer(page).inputValue()).toBe("");
}

export async function review(page: Page, name: string) {
  expect(await accessibilityFindings(page)).toEqual([]);
  await screenshots(page, name);
}

export const question = (header: string, text: string, labels: string[], multiSelect = false) => ({
  header,
  question: text,
  multiSelect,
  options: labels.map((label) => ({ label })),
});
