import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { findChromium } from "../../src/tools/toolkits/chrome-use/find-chromium.ts";
import { byTag, calls, collect, lastRequest, next, ofType, startWorld } from "../support/host.ts";
import { descendantsOf, isAlive, procFolder } from "../support/processes.ts";
import { need } from "../support/requirements.ts";
import { tempFolder, writeFiles } from "../support/sandbox.ts";
import { startServer } from "../support/server.ts";
import { startTrapProxy } from "../support/trap-proxy.ts";
import { installedChromium, openBench, refOf, serve } from "./bench.ts";

const meta = (tool: string, input = {}) => calls(`mcp__roundhouse-toolkit__${tool}`, input);
const browse = (name: string, input = {}) =>
  meta("skill_invoke", { toolkit: "chrome-use", function: name, arguments: input });
const browsersBelow = (pid: number) => descendantsOf(pid).filter(({ name }) => /chrom|edge/.test(name));
const profilesIn = (temp: string) => readdirSync(temp).filter((name) => name.startsWith("roundhouse-browser-"));

async function startSite() {
  const posted: string[] = [];
  const site = await serve(async (request, response) => {
    if (request.method === "POST") posted.push(await readText(request));
    const form = "<form method=post><label>Name <input name=name></label><button>Join</button></form>";
    response.writeHead(200, { "content-type": "text/html", "set-cookie": "visited=yes" });
    response.end(`<p>Cookie: ${request.headers.cookie ?? "none"}</p>${posted.length > 0 ? "<h1>Welcome</h1>" : form}`);
  });
  onTestFinished(site.close);
  return { ...site, posted };
}

test("on the Chat format the agent reads the index, submits a form and sees a screenshot", async (context) => {
  const path = need(context, installedChromium(), "Chromium");
  need(context, procFolder, "Linux's /proc");
  const site = await startSite();
  const script = byTag({
    join({ step, messages }) {
      const snapshot = messages.flatMap(({ toolResults }) => toolResults)[2]?.text;
      const steps = [
        () => meta("list_toolkits"),
        () => meta("read_toolkit", { toolkit: "chrome-use" }),
        () => browse("navigate", { url: site.url }),
        () => browse("fill", { target: refOf(snapshot, "textbox"), text: "Ada" }),
        () => browse("click", { target: refOf(snapshot, "button") }),
        () => browse("screenshot"),
      ];
      return steps[step]?.() ?? { text: "Joined." };
    },
    visit: [browse("navigate", { url: site.url })],
  });
  const world = await startWorld(script, { browser: { path, timeout: 90 } }, (await startTrapProxy()).env);
  const host = await world.openHost({ onPermission: () => true });
  const session = await host.sessions.create({ cwd: world.project });
  const events = await collect(session.send("#join the club"));

  expect(events.at(-1)).toMatchObject({ type: "result", ok: true, text: "Joined." });
  expect(site.posted).toEqual(["name=Ada"]);
  expect(ofType(events, "permission_request")).toMatchObject([
    { toolName: "chrome-use.navigate", rule: { subject: site.url } },
    { toolName: "chrome-use.fill", input: { text: "Ada" } },
    { toolName: "chrome-use.click" },
  ]);
  const { messages, body } = lastRequest(world);
  expect(messages.flatMap(({ toolResults }) => toolResults)[1].text).toMatch(/# chrome-use.*- fill_form\(/s);
  expect(JSON.stringify(body)).toMatch(/"image_url":\{"url":"data:image\/png;base64,iVBOR/);
  expect(world.provider.rejections).toEqual([]);

  const first = browsersBelow(process.pid);
  expect(first).not.toEqual([]);
  const other = await host.sessions.create({ cwd: world.project });
  const visit = await collect(other.send("#visit"));
  expect(JSON.stringify(ofType(visit, "tool_result"))).toContain("Cookie: none");
  expect(profilesIn(world.env.TMPDIR)).toHaveLength(2);

  await session.close();
  await expect.poll(() => first.filter(({ pid }) => isAlive(pid))).toEqual([]);
  expect(profilesIn(world.env.TMPDIR)).toHaveLength(1);
  const second = browsersBelow(process.pid);
  expect(second).not.toEqual([]);
  await host.close();
  await expect.poll(() => second.filter(({ pid }) => isAlive(pid))).toEqual([]);
  expect(profilesIn(world.env.TMPDIR)).toEqual([]);
});

test("a killed host leaves no browser and no profile, even with a page stuck in a script", async (context) => {
  const path = need(context, installedChromium(), "Chromium");
  need(context, procFolder, "Linux's /proc");
  const site = await startSite();
  const stuck = "fetch('/', { method: 'POST' }).then(() => { while (true); })";
  const script = byTag({ spin: [browse("navigate", { url: site.url }), browse("evaluate", { script: stuck })] });
  const world = await startWorld(script, { browser: { path, timeout: 90 } }, (await startTrapProxy()).env);
  const { client, child } = await startServer(world);
  const settings = { cwd: world.project, permissionMode: "bypassPermissions" as const };
  const { sessionId } = await client.call("agent:createSession", settings);
  await client.call("agent:send", { sessionId, text: "#spin" });
  await next(client.events({ sessionId }), "tool_result");
  await expect.poll(() => site.posted).toHaveLength(1);
  const browsers = browsersBelow(child.pid ?? 0);
  expect(browsers).not.toEqual([]);

  child.kill("SIGKILL");
  await expect.poll(() => browsers.filter(({ pid }) => isAlive(pid))).toEqual([]);
  await expect.poll(() => profilesIn(world.env.TMPDIR)).toEqual([]);
});

test("an attached browser is asked for at every call, and keeps the user's tabs", async (context) => {
  const executablePath = need(context, installedChromium(), "Chromium");
  const site = await startSite();
  const root = tempFolder();
  writeFiles(root, { "private.txt": "private-words" });
  const users = await chromium.launchPersistentContext(join(root, "profile"), {
    executablePath,
    args: ["--remote-debugging-port=0"],
    env: { PATH: process.env.PATH, HOME: root, ...(await startTrapProxy()).env },
  });
  onTestFinished(() => users.close());
  const [page] = users.pages();
  const local = pathToFileURL(join(root, "private.txt")).href;
  await page.goto(site.url);
  await page.goto(local);
  const portFile = join(root, "profile", "DevToolsActivePort");
  await expect.poll(() => existsSync(portFile)).toBe(true);
  const attach = `http://127.0.0.1:${Number.parseInt(readFileSync(portFile, "utf8"), 10)}`;
  const bench = await openBench(root, { browser: { attach, timeout: 90 } });
  onTestFinished(bench.close);
  const { call, fails } = bench.use("chrome-use");

  const scopes: unknown[] = [];
  bench.user.allows = ({ scope }) => scopes.push(scope) > 0;
  expect(await call("navigate", { url: site.url })).toContain("Cookie: visited=yes");
  expect(await fails("navigate", { url: local })).toContain("not opened in the user's own browser");
  await call("select_tab", { tab: 1 });
  expect(await fails("get_text")).toContain("not a web page");
  expect(bench.asked.slice(2)).toEqual(["chrome-use.select_tab", "chrome-use.get_text"]);
  expect([scopes[0], scopes[3]]).toEqual(["your own browser", `${local} in your own browser`]);
  await bench.close();
  await expect.poll(() => users.pages()).toHaveLength(1);
  expect(await page.innerText("body")).toBe("private-words");
});

test("a browser that is missing or does not start is reported, and leaves nothing", async () => {
  const root = tempFolder();
  const bench = await openBench(root, { browser: { path: join(root, "none") } });
  onTestFinished(bench.close);
  const { fails } = bench.use("chrome-use");
  expect((await bench.meta("list_toolkits")).text).not.toContain("chrome-use");
  expect(await fails("list_tabs")).toContain("is not the full path of a program");
  bench.core.config.edit([{ path: ["browser", "path"], value: process.execPath }]);
  expect(await fails("list_tabs")).toMatch(/did not start: .*bad option.*browser\.path/s);
  expect(profilesIn(bench.temp)).toEqual([]);
});

test.for([
  { platform: "linux", env: { PATH: ".:/opt/bin" }, path: "/opt/bin/chromium" },
  { platform: "linux", env: {}, path: "/snap/bin/chromium" },
  { platform: "darwin", env: { HOME: "/Users/a" }, path: "/Users/a/Applications/Chromium.app/Contents/MacOS/Chromium" },
  { platform: "win32", env: { "ProgramFiles(x86)": "C:\\P" }, path: "C:\\P\\Microsoft\\Edge\\Application\\msedge.exe" },
] as const)("the finder knows $path, and takes no program from the current folder", ({ platform, env, path }) => {
  const canRun = (file: string) => file === path || !/^(\/|C:)/.test(file);
  expect(findChromium(env, undefined, { platform, canRun })).toBe(path);
  expect(() => findChromium(env, undefined, { platform, canRun: () => false })).toThrow('set "browser"');
});
