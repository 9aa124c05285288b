import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { createClient } from "../../dist/client/index.js";
import { startScriptedProvider } from "../../dist/testing/index.js";
import { findChromium } from "../../dist/tools/toolkits/chrome-use/find-chromium.js";
import { longSession } from "../../test/support/long-session.mjs";
import { freePort, startNode, tempFolder } from "../support/processes.mjs";
import { takeTurns } from "../support/rounds.mjs";
import { atMost } from "../support/table.mjs";

const TOKEN = "made-up-access-token";
const SIZES = { long: 5000, short: 10 };
const PARAGRAPH = "Some **words** about `code`, and then a sample.\n\n```js\nconst total = sum(items) * 1.2;\n```\n\n";

async function startServer(provider) {
  const [data, port] = [tempFolder(), await freePort()];
  const mock = {
    format: "openai-chat",
    baseUrl: provider.baseUrl("openai-chat"),
    models: { big: { contextWindow: 1e6 } },
  };
  writeFileSync(
    join(data, "config.json"),
    JSON.stringify({ providers: { mock }, agentDefaults: { model: "mock/big" } }),
  );
  const cli = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
  const server = startNode([cli, "serve", "--no-open", "--port", `${port}`], {
    env: { ROUNDHOUSE_HOME: data, ROUNDHOUSE_TOKEN: TOKEN },
  });
  for (;;) {
    const link = /http\S+#code=\S+/.exec(server.output())?.[0];
    if (link) return { ...server, link, url: new URL(link).origin };
    if (server.child.exitCode !== null) throw new Error(server.output());
    await sleep(50);
  }
}

/** Runs in the page: its clock at the end of the first frame that shows `text`, less that of a click on `href`. */
async function timeUntilShown({ text, href }) {
  const start = href ? performance.now() : 0;
  if (href) document.querySelector(`nav a[href="${href}"]`).click();
  const last = () => [...document.querySelectorAll("article")].at(-1)?.textContent ?? "";
  while (!last().includes(text)) await new Promise(requestAnimationFrame);
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - start;
}

export async function* run() {
  const reply = (text) => ({ text: `${PARAGRAPH.repeat(40)}End of ${text}`, deltaSize: 12, paceMs: 15 });
  const provider = await startScriptedProvider({
    record: false,
    script: ({ userText }) => reply(userText.match(/round\d+x/g)?.at(-1)),
  });
  const server = await startServer(provider);
  const browser = await chromium.launch({
    executablePath: findChromium(process.env),
    env: { HOME: tempFolder(), PATH: "/usr/bin:/bin" },
  });
  try {
    const client = createClient({ baseUrl: server.url, token: TOKEN });
    const sessions = {};
    for (const [name, size] of Object.entries(SIZES)) {
      const { sessionId } = await client.call("agent:importSession", { text: longSession(size, tempFolder()) });
      sessions[name] = { sessionId, href: `/sessions/${sessionId}`, text: `marker${size / 2}x` };
    }
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
    await page.goto(server.link);
    await page.getByRole("textbox", { name: "Message" }).waitFor();
    const row = (work, { long, short }) => ({
      work,
      against: "10 messages",
      unit: "ms",
      ours: long,
      theirs: short,
      target: atMost(2),
    });

    yield row(
      "Load the page of a 5,000-message session",
      await takeTurns(sessions, 7, async ({ href, text }) => {
        await page.goto(server.url + href, { waitUntil: "commit" });
        return page.evaluate(timeUntilShown, { text });
      }),
    );
    yield row(
      "Switch to it in the sidebar",
      await takeTurns(sessions, 11, async (session) => {
        await page.getByRole("link", { name: "Inbox" }).click();
        await page.getByText("Nothing needs you").waitFor();
        return page.evaluate(timeUntilShown, session);
      }),
    );

    const devtools = await page.context().newCDPSession(page);
    await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
    const busyMs = async () =>
      (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value * 1000;
    let count = 0;
    yield row(
      "The page's CPU time while a reply streams into it",
      await takeTurns(sessions, 3, async ({ sessionId, href }) => {
        const text = `round${++count}x`;
        await page.goto(server.url + href);
        await page.locator("article").last().waitFor();
        const before = await busyMs();
        await client.call("agent:send", { sessionId, text });
        for await (const event of client.events({
          sessionId,
          after: (await client.call("agent:getSession", { sessionId })).lastSeq,
        })) {
          if (event.type === "result") break;
        }
        const spent = (await busyMs()) - before;
        await page.locator("article").last().getByText(`End of ${text}`).waitFor();
        return spent;
      }),
    );
  } finally {
    await browser.close();
    await server.stop();
    await provider.close();
  }
}
