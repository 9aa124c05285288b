import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newSession, open } from "../store/support.ts";
import { calls, lastRequest, silence } from "../support/host.ts";
import { longSession } from "../support/long-session.mjs";
import { writeFiles } from "../support/sandbox.ts";
import { button, composer, review, say, startChat } from "./support.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("the composer picks a folder and model, completes, attaches, keeps drafts, queues and stops", async (context) => {
  const { page, world, server, transcript } = await startChat(context, () => ({ wait: silence }));
  writeFiles(world.project, { "shop/src/price list.ts": "a-secret-price", "shop/.claude/commands/ship.md": "Ship it" });
  await page.getByText("Do you trust this folder?").waitFor();
  await review(page, "new-session");
  await button(page, "Folder: project").click();
  await button(page, "shop").click();
  await button(page, "src").waitFor();
  await review(page, "folder");
  await button(page, "Use this folder").click();
  await button(page, "Folder: shop").waitFor();
  await button(page, "Trust").click();
  await page.getByText("Do you trust this folder?").waitFor({ state: "hidden" });

  await composer(page).fill("/");
  await page.getByRole("option", { name: /^\/ship/ }).waitFor();
  await review(page, "commands");
  await composer(page).fill("Explain @pri");
  await page.getByRole("option", { name: "price list.ts" }).waitFor();
  await page.keyboard.press("Tab");
  await page.reload();
  expect(await composer(page).inputValue()).toBe('Explain @"src/price list.ts" ');

  await button(page, "Model: mock/big").click();
  await page.keyboard.type("oth");
  await page.getByRole("option", { name: "mock/other" }).waitFor();
  await review(page, "models");
  await page.keyboard.press("Enter");
  await button(page, "Effort: Default effort").click();
  await page.getByRole("menuitemradio", { name: "High", exact: true }).click();

  await page.getByRole("menu").waitFor({ state: "detached" });
  await composer(page).click();
  await page.keyboard.press("End");
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Input.imeSetComposition", { text: "にほん", selectionStart: 3, selectionEnd: 3 });
  await devtools.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
  await devtools.send("Input.insertText", { text: "日本" });
  await composer(page).evaluate((field, pixel) => {
    const holding = (file) => {
      const data = new DataTransfer();
      data.items.add(file);
      return data;
    };
    const picture = new File([Uint8Array.from(atob(pixel), (byte) => byte.charCodeAt(0))], "dot.png", {
      type: "image/png",
    });
    field.dispatchEvent(new ClipboardEvent("paste", { bubbles: true, clipboardData: holding(picture) }));
    field.dispatchEvent(
      new DragEvent("drop", { bubbles: true, dataTransfer: holding(new File(["dropped-words"], "notes.txt")) }),
    );
  }, PIXEL);
  await button(page, "Remove dot.png").waitFor();
  await button(page, "Remove notes.txt").waitFor();
  expect((await server.client.call("agent:listSessions", {})).sessions).toEqual([]);
  await page.keyboard.press("Enter");
  await transcript.getByText("Done.").waitFor();
  await transcript.getByRole("img", { name: "dot.png" }).waitFor();
  for (const part of ["a-secret-price", "日本", "dropped-words", "image_url"])
    expect(JSON.stringify(lastRequest(world).body)).toContain(part);
  expect((await server.client.call("agent:listSessions", {})).sessions).toMatchObject([
    { cwd: join(world.project, "shop"), model: "mock/other", effort: "high" },
  ]);

  await say(page, "#wait");
  await page.getByRole("navigation").getByRole("img", { name: "Running" }).waitFor();
  await say(page, "On second thought");
  await page.getByRole("list", { name: "Queued messages" }).getByText("On second thought").waitFor();
  await review(page, "queued");
  await button(page, "Take it back").click();
  await expect.poll(() => composer(page).inputValue()).toBe("On second thought");
  await composer(page).press("Escape");
  await transcript.getByText("Stopped.").waitFor();
});

test("a session is edited, forked, renamed, exported, imported, archived and deleted", async (context) => {
  const { page, world, server, transcript } = await startChat(context, () => ({
    one: [{ text: "First." }],
    two: [{ text: "Second." }],
  }));
  const act = async (name) => {
    await button(page, "Session actions").click();
    await page.getByRole("menuitem", { name, exact: true }).click();
  };
  const heading = (name) => page.getByRole("heading", { level: 1, name, exact: true }).waitFor();
  await say(page, "#one");
  await button(transcript, "Fork from here").waitFor();
  await button(page, "Edit the message").click();
  await page.getByRole("textbox", { name: "Edited message" }).fill("#two");
  await page.reload();
  await page.getByRole("textbox", { name: "Edited message" }).press("Enter");
  await button(transcript, "Fork from here")
    .and(transcript.locator("article", { hasText: "Second." }).locator("button"))
    .click();
  await heading("#two (fork)");
  await transcript.getByText("Second.").waitFor();
  expect(await transcript.innerText()).not.toContain("First.");

  await act("Rename");
  await page.getByRole("textbox", { name: "Title" }).fill("Kept");
  await page.keyboard.press("Enter");
  await heading("Kept");
  const [download] = await Promise.all([page.waitForEvent("download"), act("Export as JSON")]);
  const exported = join(world.root, download.suggestedFilename());
  await download.saveAs(exported);
  expect(readFileSync(exported, "utf8")).toContain("Second.");
  await act("Delete");
  await review(page, "delete");
  await button(page, "Delete").click();
  await heading("New session");
  expect((await server.client.call("agent:listSessions", {})).sessions).toHaveLength(1);

  await button(page, "Import").click();
  await page.getByText("no Claude Code sessions").waitFor();
  await review(page, "import");
  await page.getByRole("dialog").locator("input[type=file]").setInputFiles(exported);
  await transcript.getByText("Second.").waitFor();
  await act("Archive");
  const link = page.getByRole("navigation").getByRole("link", { name: "Kept" });
  // While the menu is open, it hides the whole list from a search by role.
  await page.getByRole("menu").waitFor({ state: "detached" });
  await link.waitFor({ state: "hidden" });
  await button(page, "Archived sessions").click();
  await link.waitFor();
});

test("a long session loads only its end, pages back in place, and opens at a search hit", async (context) => {
  const { page, world, server, transcript } = await startChat(context, () => ({}));
  const { sessionId } = await server.client.call("agent:importSession", { text: longSession(400, world.project) });
  await page.goto(`${server.url}/sessions/${sessionId}`);
  const inView = (text) =>
    transcript.getByText(text, { exact: true }).evaluate((element) => {
      const { top } = element.getBoundingClientRect();
      return top > 0 && top < innerHeight;
    });
  await expect.poll(() => inView("Question 200")).toBe(true);
  const shown = await transcript.locator("article").count();
  expect(shown).toBeLessThan(40);

  await transcript.hover();
  await page.mouse.wheel(0, -100_000);
  await expect.poll(() => transcript.locator("article").count()).toBeGreaterThan(shown);
  await expect.poll(() => inView(`Question ${200 - shown + 2}`)).toBe(true);

  await page.keyboard.press("Control+k");
  await page.keyboard.type("marker17x");
  await page.locator("[aria-busy=false] mark", { hasText: "marker17x" }).waitFor();
  await page.keyboard.press("Enter");
  await expect.poll(() => inView("Question 17")).toBe(true);
  expect(await transcript.locator("article").count()).toBeLessThan(40);
  await review(page, "search");
  await transcript.hover();
  await page.mouse.wheel(0, 100_000);
  await transcript.getByText("Question 45", { exact: true }).waitFor();
  expect(await transcript.getByText("Question 199").count()).toBe(0);
  await say(page, "Question 201");
  await transcript.getByText("Done.").waitFor();
  await expect.poll(() => inView("Question 201")).toBe(true);

  await page.setViewportSize({ width: 390, height: 780 });
  await page.keyboard.press("Control+k");
  await page.locator("[role=dialog] input:focus").waitFor();
  await review(page, "drawer");
  await page.getByRole("link", { name: "Inbox" }).click();
  await page.getByText("Nothing needs you").waitFor();
});

test("a turn longer than a page keeps its to-do list and its undo", async (context) => {
  const { page, world, server, transcript } = await startChat(context, (project) => ({
    long: [
      calls("TodoWrite", { todos: [{ content: "Tidy up", activeForm: "Tidying", status: "pending" }] }),
      calls("Write", { file_path: join(project, "early.txt"), content: "early" }),
      {
        toolCalls: Array.from({ length: 55 }, (_, at) => ({
          name: "Read",
          input: { file_path: join(project, "early.txt"), limit: at + 1 },
        })),
      },
    ],
  }));
  const input = { cwd: world.project, permissionMode: "acceptEdits" } as const;
  const { sessionId } = await server.client.call("agent:createSession", input);
  await page.goto(`${server.url}/sessions/${sessionId}`);
  await say(page, "#long");
  await button(page, "Undo").waitFor();

  await page.reload();
  await button(transcript, "Show earlier messages").waitFor();
  await page.getByRole("region", { name: "To-do list" }).getByText("Tidy up").waitFor();
  await button(page, "Undo").click();
  await transcript.getByText("Undone", { exact: true }).waitFor();
  expect(existsSync(join(world.project, "early.txt"))).toBe(false);
});

test("search shows a few hits of each session, and the rest on request", async (context) => {
  const { page, world } = await startChat(context, () => ({}));
  const store = await open({ home: world.home });
  for (const [at, [title, length]] of Object.entries({ Quiet: 1, Talkative: 80 }).entries()) {
    const events = Array.from({ length }, (_, n) => ({ type: "text" as const, text: `A needle, number ${n}`, at }));
    await store.sessions.create({ session: newSession(title, { title }), events });
  }
  await page.getByRole("searchbox").fill("needle");
  const results = page.getByRole("list", { name: "Search results" });
  await expect.poll(() => results.getByRole("link").count()).toBe(4);
  expect(await results.getByRole("link").last().innerText()).toContain("Quiet");
  await review(page, "search-shared");
  await button(results, "Show 46 more").click();
  await expect.poll(() => results.getByRole("link").count()).toBe(50);
});
