import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { accessibilityFindings, openApp, screenshots } from "../support/browser.ts";
import { writeFiles } from "../support/sandbox.ts";
import { startServer } from "../support/server.ts";
import { everything, startToolWorld } from "../tools/support.ts";

test("the tools page adds, checks and removes servers, and sets a session's allow-list", async (context) => {
  const world = await startToolWorld();
  writeFiles(join(world.home, "plugins"), {
    "word-count/plugin.json": JSON.stringify({ description: "Count the words in a text.", command: ["wc", "-w"] }),
    "draft/plugin.json": "{}",
  });
  const server = await startServer(world);
  const { sessionId } = await server.client.call("agent:createSession", { cwd: world.project, title: "Plan a trip" });
  const { page } = await openApp(context, server, "/tools");
  const row = (name: string) => page.getByRole("article", { name, exact: true });
  const button = (name: string) => page.getByRole("button", { name, exact: true });

  await button("Add servers").click();
  await page.getByLabel("mcpServers block").fill('{\n"reference": {"comand": "node"}}');
  await button("Add").click();
  expect(await page.getByRole("alert").innerText()).toContain(
    'line 2: reference.comand: unknown field. Did you mean "command"?',
  );
  expect(await accessibilityFindings(page)).toEqual([]);
  await screenshots(page, "tools-add");
  const mcpServers = {
    reference: { command: "node", args: [everything], env: { API_KEY: "made-up-pasted-key" } },
    "<b>absent</b>": { command: "no-such-program" },
  };
  await page.getByLabel("mcpServers block").fill(JSON.stringify({ mcpServers }));
  await button("Add").click();
  await row("reference").getByText("Working").waitFor();
  await row("<b>absent</b>").getByText('"no-such-program" was not found').waitFor();
  await row("draft").getByText("Broken").waitFor();
  await row("word-count").getByText("Ready").waitFor();
  await row("media").getByText("Not set up").waitFor();

  await page.getByRole("combobox", { name: "Session" }).selectOption(sessionId);
  await page.getByRole("switch", { name: "Every server" }).click();
  await page.getByRole("switch", { name: "<b>absent</b>", exact: true }).click();
  const allowed = async () => (await server.client.call("agent:getSession", { sessionId })).allowedServers;
  await expect.poll(allowed).toEqual(["reference"]);
  await screenshots(page, "tools");
  await row("reference")
    .getByText(/^\d+ tools$/)
    .click();
  await row("reference").getByText("get-sum").waitFor();
  expect(await accessibilityFindings(page)).toEqual([]);
  expect(await page.content()).not.toContain("made-up-pasted-key");
  await screenshots(page, "tools-open");
  await row("media").scrollIntoViewIfNeeded();
  await screenshots(page, "tools-end");

  await page.getByRole("switch", { name: "Use reference" }).click();
  await row("reference").getByText("Off", { exact: true }).waitFor();
  await button("Remove <b>absent</b>").click();
  await button("Remove").click();
  // The open dialog hides every row from a search by role, so that alone would not wait for the removal.
  await page.getByRole("article", { name: "<b>absent</b>", includeHidden: true }).waitFor({ state: "detached" });
  expect(JSON.parse(readFileSync(join(world.home, "config.json"), "utf8")).mcpServers).toEqual({
    reference: { ...mcpServers.reference, disabled: true },
  });
});
