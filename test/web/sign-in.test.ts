import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { launchLink } from "../../src/api/launch-codes.ts";
import { exchangeLaunchCode } from "../../src/client/index.ts";
import { accessibilityFindings, screenshots, startBrowser } from "../support/browser.ts";
import { runCli, startCli } from "../support/cli.ts";
import { startWorld } from "../support/host.ts";
import { startServer, TOKEN } from "../support/server.ts";

const codeIn = (text: string) => /#code=(\S+)/.exec(text)[1];

test("the printed link signs one browser in, with no cookie, and it stays signed in over a restart", async (context) => {
  const world = await startWorld([]);
  const server = await startServer(world);
  const { browser, profile, problems } = await startBrowser(context);
  const link = /http\S+#code=\S+/.exec(server.output.stdout)[0];
  const page = await profile.newPage();
  await page.goto(link);
  await page.getByRole("link", { name: "New session" }).first().waitFor();
  expect(page.url()).toBe(`${server.url}/`);
  expect(await profile.cookies()).toEqual([]);

  const other = await browser.newPage();
  await other.goto(link);
  await other.getByText("That link has been used").waitFor();
  await other.getByText(`roundhouse link --port ${server.port}`).waitFor();
  expect(await accessibilityFindings(other)).toEqual([]);
  await screenshots(other, "signed-out");

  server.child.kill();
  await server.exited;
  await page.getByText("Reconnecting").waitFor();
  await startServer(world, server.port);
  await page.getByText("Reconnecting").waitFor({ state: "hidden" });
  await page.reload();
  await page.getByRole("link", { name: "New session" }).first().waitFor();
  await expect(exchangeLaunchCode(server.url, codeIn(link))).rejects.toMatchObject({ code: "unauthorized" });

  const env = { ...world.env, ROUNDHOUSE_TOKEN: TOKEN };
  await other.goto((await runCli({ ...world, env }, ["link", "--port", `${server.port}`])).stdout.trim());
  await other.getByRole("link", { name: "New session" }).first().waitFor();

  await page.evaluate(() => localStorage.setItem("roundhouse.token", "an-older-token"));
  await page.reload();
  await page.getByRole("heading", { name: "Sign in with a launch link" }).waitFor();
  await page.getByLabel("Access token").fill(` ${TOKEN} `);
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: "New session" }).waitFor();
  expect(problems).toEqual([]);
});

test("expired, foreign and garbled codes are refused, and pages come with a strict policy", async () => {
  const { url } = await startServer(await startWorld([]));
  for (const code of [codeIn(launchLink(url, TOKEN, 0)), codeIn(launchLink(url, "another", 60_000)), "", "a.b.c.é"]) {
    await expect(exchangeLaunchCode(url, code)).rejects.toMatchObject({ code: "unauthorized" });
  }
  const policy = (await fetch(`${url}/sessions/any`)).headers.get("content-security-policy");
  expect(policy).toContain("default-src 'none'; script-src 'self'; style-src 'self'");
  expect((await fetch(`${url}/assets/..%2f..%2fhost.js`)).status).toBe(404);
});

test("the bare command serves, and hands the browser a one-use code in place of the token", async () => {
  const world = await startWorld([]);
  const [BROWSER, opened] = ["browser", "opened"].map((name) => join(world.root, name));
  writeFileSync(opened, "");
  writeFileSync(BROWSER, `#!/bin/sh\necho "$1" > ${opened}\n`, { mode: 0o755 });
  startCli({ ...world, env: { ...world.env, BROWSER, ROUNDHOUSE_TOKEN: TOKEN } }, ["--port", "0"]);
  await expect.poll(() => readFileSync(opened, "utf8")).toContain("#code=");
  const link = readFileSync(opened, "utf8");
  expect(link).not.toContain(TOKEN);
  const spend = () => exchangeLaunchCode(new URL(link).origin, codeIn(link));
  expect(await spend()).toBe(TOKEN);
  await expect(spend()).rejects.toMatchObject({ code: "unauthorized" });
});
