import { join } from "node:path";
import { expect, test } from "vitest";
import { screenshots } from "../support/browser.ts";
import { calls, runs } from "../support/host.ts";
import { writeFiles } from "../support/sandbox.ts";
import { button, review, say, startChat } from "./support.ts";

const HOSTILE = [
  "<script>globalThis.owned = true</script>",
  '<img src="http://outside.invalid/tag.png" onerror="globalThis.owned = true">',
  "![pixel](http://outside.invalid/pixel.png) [run](javascript:globalThis.owned=true) [api](/api/events)",
  "[data](data:text/html,x) [docs](https://example.com/docs)",
].join("\n\n");

test("a turn shows its reasoning, reads, subagent, command, to-do list, code, figures and quota", async (context) => {
  const inHours = (hours) => `${Math.round(Date.now() / 1000) + hours * 3600}`;
  const headers = {
    "anthropic-ratelimit-unified-5h-utilization": "0.82",
    "anthropic-ratelimit-unified-5h-reset": inHours(2.5),
    "anthropic-ratelimit-unified-7d-utilization": "0.31",
    "anthropic-ratelimit-unified-7d-reset": inHours(100),
  };
  const todo = (content, status) => ({ content, activeForm: content, status });
  const { page, world, transcript } = await startChat(
    context,
    (project) => ({
      work: [
        {
          thinking: "The total is probably rounded too early.",
          toolCalls: ["cart.js", "tax.js"].map((name) => ({ name: "Read", input: { file_path: join(project, name) } })),
        },
        calls("TodoWrite", { todos: [todo("Find the cause", "completed"), todo("Add a test for it", "in_progress")] }),
        calls("Agent", {
          description: "Find other callers",
          prompt: "#look",
          subagent_type: "general-purpose",
          run_in_background: false,
        }),
        {
          text: "The total is **rounded too early**:\n\n```js\nconst total = Math.round(sum * 1.2); // once\n```\n\n| File | Callers |\n|---|---|\n| cart.js | 2 |",
          headers,
          usage: { input: 10_000, cacheRead: 40_000, output: 0 },
        },
      ],
      look: [runs("echo two-callers"), { text: "There are two." }],
    }),
    "anthropic",
  );
  writeFiles(world.project, { "cart.js": "cart", "tax.js": "tax" });
  await say(page, "Why is the total a cent off? #work");
  await page.getByText("Asked by the subagent general-purpose").waitFor();
  await button(page, "Allow").click();
  await transcript.locator(".hljs-keyword", { hasText: "const" }).waitFor();
  await button(transcript, "Fork from here").waitFor();
  expect(await transcript.innerText()).not.toMatch(/probably rounded|tax\.js|There are two/);
  for (const name of ["Reasoning", "Explore 2 files", /^Subagent Find other callers/])
    await button(transcript, name).click();
  expect(await transcript.innerText()).toMatch(
    /probably rounded[\s\S]*tax\.js[\s\S]*echo two-callers\s+two-callers\s+There are two/,
  );
  await page.getByRole("region", { name: "To-do list" }).getByText("1 of 2 done").waitFor();
  await expect
    .poll(() => page.locator("main header").innerText())
    .toMatch(/25% context\s+\$0\.\d+\s+\d+% cached\s+5h 82%\s+· resets in 2h \d+m\s+7d 31%\s+· resets in 4d/);
  await review(page, "transcript");

  await page.locator("main header").getByRole("button", { name: "25% context" }).click();
  const parts = page.getByRole("dialog", { name: "What fills the context window" });
  expect(await parts.innerText()).toMatch(
    /of 200K tokens\s+System prompt\s+[1-9].*Tool definitions\s+[1-9].*Tool results\s+[1-9].*Free\s+1\d\d/s,
  );
  await review(page, "context");
});

test("a retry counts down, an error offers the next step, and hostile text stays text", async (context) => {
  let busy = true;
  let broken = true;
  const { page, transcript, world } = await startChat(context, () => ({
    flaky: () =>
      busy ? { error: "overloaded", message: "The model is busy", retryAfterSeconds: 4 } : { text: "Recovered." },
    refused: () => (broken ? { error: "invalid_request", message: "That is not allowed" } : { text: "Mended." }),
    hostile: [runs("cat page.html"), { text: HOSTILE }],
  }));
  await say(page, "#flaky");
  await transcript.getByText(/Retrying in \ds \(\d of \d+\)/).waitFor();
  await transcript.getByText("The model is busy").waitFor();
  await screenshots(page, "retry");
  busy = false;
  await transcript.getByText("Recovered.").waitFor();

  await say(page, "#refused");
  await transcript.getByRole("alert").getByText("That is not allowed").waitFor();
  await review(page, "error");
  broken = false;
  await button(page, "Try again").click();
  await transcript.getByText("Mended.").waitFor();
  expect(await transcript.getByRole("alert").count()).toBe(0);

  writeFiles(world.project, { "page.html": HOSTILE });
  await say(page, "#hostile");
  await button(page, "Allow").click();
  await transcript.getByRole("link", { name: "docs" }).waitFor();
  await button(transcript, /^Run cat page/).click();
  expect(await transcript.getByText("<script>globalThis.owned").count()).toBe(2);
  expect(await transcript.locator("script, img, iframe").count()).toBe(0);
  expect(await transcript.locator("a").evaluateAll((links) => links.map(({ href }) => href))).toEqual([
    "http://outside.invalid/pixel.png",
    "https://example.com/docs",
  ]);
  expect(await page.evaluate(() => globalThis.owned)).toBeUndefined();
});

test("a reply that is being written shows from its start after a reload and in a new tab", async (context) => {
  const text = `**Opening** words. ${"More follows. ".repeat(2000)}`;
  const { page, profile, transcript } = await startChat(context, () => ({
    slow: [{ text, deltaSize: 14, paceMs: 100 }],
  }));
  await say(page, "#slow");
  await transcript.locator("strong", { hasText: "Opening" }).waitFor();
  await page.reload();
  await transcript.locator("strong", { hasText: "Opening" }).waitFor();
  const tab = await profile.newPage();
  await tab.goto(page.url());
  await tab.locator("strong", { hasText: "Opening" }).waitFor();
  expect(await transcript.getByText("Opening").count()).toBe(1);
  await button(tab, "Stop").click();
  await transcript.getByText("Stopped.").waitFor();
});

test("right-to-left and CJK text read as written, and a long path shows its file's name", async (context) => {
  const path = `${"a-folder-with-a-long-name/".repeat(8)}notes.txt`;
  const text = "- `total()` هو الجواب!\n\nこれは**重要。**次の文";
  const { page, transcript } = await startChat(context, (project) => ({
    write: [calls("Write", { file_path: join(project, path), content: "x" }), { text }],
  }));
  await page.setViewportSize({ width: 390, height: 780 });
  await say(page, "مرحبا #write");
  const card = page.getByRole("region", { name: "Write …/notes.txt?" });
  await card.getByText(path, { exact: true }).waitFor();
  await button(card, "Allow").click();
  const shownPath = page.getByRole("group", { name: "Changed files" }).getByText(path);
  expect(await shownPath.evaluate((name) => name.getBoundingClientRect().right)).toBeLessThan(390);

  const direction = (element) => element.evaluate((each) => getComputedStyle(each).direction);
  const written = [page.locator("h1"), transcript.getByText("مرحبا"), transcript.locator("li")];
  expect(await Promise.all(written.map(direction))).toEqual(["rtl", "rtl", "rtl"]);
  expect(await direction(transcript.locator("li code"))).toBe("ltr");
  expect(await transcript.locator("strong").innerText()).toBe("重要。");
});

test("a notice and an error say what to do in the web app, not at a terminal", async (context) => {
  const { page, world, transcript } = await startChat(context, () => ({
    lost: [{ error: "not_found", message: "No such model" }],
  }));
  writeFiles(world.project, { ".mcp.json": "{}" });
  await say(page, "#lost");
  await transcript.getByText(`To use them, trust ${world.project} in Settings → Permissions.`).waitFor();
  await transcript.getByRole("alert").getByText("Check the model's name in Settings → Models").waitFor();
  expect(await transcript.textContent()).not.toMatch(/roundhouse (trust|models)/);
  await screenshots(page, "remedies");
});
