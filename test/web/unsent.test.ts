import { expect, test } from "vitest";
import { calls, lastRequest } from "../support/host.ts";
import { button, composer, question, startChat } from "./support.ts";

test("a draft, its files and pickers, and a half-answered question are alike in two tabs and after a reload", async (context) => {
  const questions = [question("Base", "Which base?", ["Rice", "Pasta"]), question("Sauce", "Which sauce?", ["A", "B"])];
  const { page, profile, world, server } = await startChat(context, () => ({
    ask: [calls("mcp__roundhouse-ask__ask", { questions })],
  }));
  await server.client.call("config:update", { agentDefaults: { effort: "low" } });
  await page.reload();
  const tab = await profile.newPage();
  await tab.goto(server.url);
  await button(tab, "Trust").click();
  await page.getByText("Do you trust this folder?").waitFor({ state: "hidden" });

  await composer(page).fill("#ask");
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("kept-words") });
  await button(page, "Mode: Ask first").click();
  await page.getByRole("menuitemradio", { name: /^Accept edits/ }).click();
  for (const each of [tab, page]) {
    if (each === page) await page.reload();
    await button(each, "Remove a.txt").waitFor();
    await button(each, "Mode: Accept edits").waitFor();
    expect(await composer(each).inputValue()).toBe("#ask");
  }

  await composer(page).press("Enter");
  await button(page, "Pasta").click();
  expect(JSON.stringify(lastRequest(world).body)).toContain("kept-words");
  expect((await server.client.call("agent:listSessions", {})).sessions).toMatchObject([{ effort: "low" }]);
  await button(tab, "Mode: Ask first").waitFor();
  await button(tab, "Remove a.txt").waitFor({ state: "hidden" });
  expect(await composer(tab).inputValue()).toBe("");

  await page.getByRole("textbox", { name: "Other" }).fill("Pesto");
  await page.reload();
  await button(page, "Base Pasta").waitFor();
  await tab.getByRole("link", { name: /^Inbox/ }).click();
  await button(tab, "Submit").click();
  await expect.poll(() => lastRequest(world).toolResults.at(-1)?.text).toMatch(/Pasta[\s\S]*Pesto/);
  await expect.poll(() => page.evaluate(() => JSON.stringify(localStorage))).not.toContain("Pesto");
});
