import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { descendantsOf, procFile, procFolder } from "../support/processes.ts";
import { need } from "../support/requirements.ts";
import { writeFiles } from "../support/sandbox.ts";
import { installedChromium, openBench, refOf, serve } from "./bench.ts";

const pages = new Map<string, string>();
const seen: { path: string; body: string; agent?: string }[] = [];
const site = await serve(async (request, response) => {
  const path = request.url ?? "";
  seen.push({ path, body: await readText(request), agent: request.headers["user-agent"] });
  if (path === "/never") return;
  if (path === "/api") return void response.writeHead(201, { "content-type": "application/json" }).end('{"id":7}');
  if (path === "/report") {
    return void response.writeHead(200, { "content-disposition": 'attachment; filename="report.csv"' }).end("a,b");
  }
  if (path.startsWith("/to-file")) return void response.writeHead(302, { location: secretUrl }).end();
  response.writeHead(pages.has(path) ? 200 : 404, { "content-type": "text/html; charset=utf-8" });
  response.end(pages.get(path) ?? "<p>Nothing here");
});

// Whatever the browser would send beyond this machine ends here.
const strayRequests: unknown[] = [];
function trap({ url, socket }: IncomingMessage) {
  strayRequests.push(url);
  socket.destroy();
}
const proxy = await serve(trap);
proxy.server.on("connect", trap);

const root = realpathSync(mkdtempSync(join(tmpdir(), "roundhouse-test-")));
const variables = { http_proxy: proxy.url, https_proxy: proxy.url, OPENAI_API_KEY: "made-up-openai-key" };
const bench = await openBench(root, {}, variables);
const { project, asked, user } = bench;
const { call, fails, invoke } = bench.use("chrome-use");
writeFiles(bench.home, { "secret.txt": "hidden-words", "secret.js": "window.leak = 'hidden-words'" });
const fileUrl = (...parts: string[]) => pathToFileURL(join(...parts)).href;
const secretUrl = fileUrl(bench.home, "secret.txt");

afterAll(async () => {
  await bench.close();
  site.close();
  proxy.close();
  rmSync(root, { recursive: true, force: true });
});

const setTimeLimit = (seconds: number) => bench.core.config.edit([{ path: ["browser", "timeout"], value: seconds }]);

beforeEach((context) => {
  need(context, installedChromium(), "Chromium");
  setTimeLimit(90);
  user.allows = () => true;
  asked.length = 0;
  seen.length = 0;
});

function publish(html: string) {
  const path = `/page-${pages.size}`;
  pages.set(path, `<!doctype html>${html}`);
  return site.url + path;
}
const show = (html: string) => call("navigate", { url: publish(html) });
const value = async (script: string) => (await call("evaluate", { script })).split("\n")[0];
const currentTab = async () => Number(/Tab (\d+).*\(current\)/.exec(await call("list_tabs"))?.[1]);
const sizeOf = (png: Buffer) => [png.readUInt32BE(16), png.readUInt32BE(20)];
const shot = async (input = {}) => Buffer.from((await invoke("screenshot", input)).image?.data ?? "", "base64");

/** Gathers results until one matches, since what a page does by itself is told with whichever call comes next. */
async function eventually(first: string, pattern: RegExp) {
  let told = first;
  await expect.poll(async () => (told += pattern.test(told) ? "" : await call("list_tabs"))).toMatch(pattern);
  return told;
}

test("the index lists 28 functions, and reading it starts no browser", async () => {
  const { text } = await bench.meta("read_toolkit", { toolkit: "chrome-use" });
  expect(text.match(/^- \w+\(/gm)).toHaveLength(28);
  const reference = await bench.meta("read_toolkit_reference", { toolkit: "chrome-use", reference: "forms" });
  expect(reference.text).toContain("fill_form");
  expect(readdirSync(bench.temp)).toEqual([]);
});

describe("moving about", () => {
  test("navigate, go_back, go_forward and reload", async () => {
    expect(await show("<title>One</title><h1>First</h1>")).toMatch(/heading "First".*\nTab \d+: "One"/s);
    const second = publish("<h1>Second</h1>");
    await call("navigate", { url: second });
    expect(await call("go_back")).toContain("First");
    expect(await call("go_forward")).toContain("Second");
    expect(await fails("go_forward")).toContain("no later page");
    pages.set(new URL(second).pathname, "<h1>Changed</h1>");
    expect(await call("reload")).toContain("Changed");
    expect(await call("navigate", { url: `${site.url}/missing` })).toContain("HTTP 404");
  });

  test("an address that fails, or is no web page, is an error and the next one works", async () => {
    const gone = await serve(() => {});
    gone.close();
    expect(await fails("navigate", { url: gone.url })).toContain("ERR_CONNECTION_REFUSED");
    for (const url of ["localhost:3000", "chrome://settings", "javascript:1", `view-source:${secretUrl}`]) {
      expect(await fails("navigate", { url })).toContain("expected a whole http");
    }
    expect(await show("<h1>Fine</h1>")).toContain("Fine");
  });

  test("new_tab, list_tabs, select_tab and close_tab", async () => {
    await show("<title>Left</title>left side");
    const left = await currentTab();
    await call("new_tab", { url: publish("<title>Right</title>right side") });
    const right = await currentTab();
    expect(await call("list_tabs")).toMatch(/"Left".*\d\n.*"Right".*\(current\)/);
    await call("select_tab", { tab: left });
    expect(await call("get_text")).toBe("left side");
    await call("close_tab", { tab: right });
    expect(await call("list_tabs")).not.toContain("Right");
    expect(await fails("select_tab", { tab: right })).toContain(`no tab ${right}`);
  });

  test("a pop-up is announced", async () => {
    await show(`<a target=_blank href="${publish("popped")}">Open</a>`);
    const told = await eventually(await call("click", { target: "a" }), /opened tab \d+/);
    await call("select_tab", { tab: Number(/opened tab (\d+)/.exec(told)?.[1]) });
    expect(await call("wait_for", { text: "popped", seconds: 60 })).toContain("It is there");
    await call("close_tab");
  });

  test("wait_for waits for a text, an element's end or an address", async () => {
    await show("<p id=spinner>Working</p>");
    expect(await fails("wait_for", { text: "Ready", seconds: 0.2 })).toContain('"Ready" is not there');
    await value("void setTimeout(() => { document.body.innerHTML = 'Ready'; location.hash = 'done' }, 800)");
    await call("wait_for", { target: "#spinner", gone: true, seconds: 60 });
    expect(await call("get_text")).toBe("Ready");
    await call("wait_for", { text: "Ready", url_contains: "#done" });
  });
});

describe("reading", () => {
  test("snapshot's refs reach into another origin's frame and into shadow roots", async () => {
    const button = (name: string) => `<button onclick="this.textContent = '${name} pressed'">${name}</button>`;
    const framed = publish(button("Framed")).replace("127.0.0.1", "localhost");
    await show(
      `<iframe src="${framed}"></iframe><div><template shadowrootmode=open>${button("Shadowed")}</template></div>`,
    );
    await call("wait_for", { text: "Framed", seconds: 60 });
    const snapshot = await call("snapshot");
    for (const name of ["Framed", "Shadowed"]) await call("click", { target: refOf(snapshot, `button "${name}"`) });
    expect(await call("evaluate", { target: refOf(snapshot, "Framed"), script: "el => el.baseURI" })).toContain(framed);
    expect(await call("snapshot", { find: "PRESSED" })).toMatch(/^- button "Framed pressed".*\n- button "Shadowed/);
    expect(await call("get_text")).toContain("Framed pressed");
    await show("<p>Elsewhere");
    expect(await fails("click", { target: refOf(snapshot, "Framed") })).toContain("matches no elements");
  });

  test("get_text and snapshot give a long page in parts that add up", async () => {
    const lines = Array.from({ length: 900 }, (_, n) => `Line ${n} ${"😀".repeat(20)}`);
    const first = await show(`<main>${lines.map((line) => `<div>${line}</div>`).join("")}</main><p hidden>unseen`);
    expect(first.length).toBeLessThan(21_000);
    expect(await call("snapshot", { offset: Number(/offset (\d+)/.exec(first)?.[1]) })).not.toContain("Line 0 ");
    let whole = "";
    for (let more = true; more; ) {
      const [part, cut] = (await call("get_text", { offset: whole.length })).split("\n[Cut");
      expect(Buffer.byteLength(part)).toBeLessThanOrEqual(20_000);
      whole += part;
      more = cut !== undefined;
    }
    expect(whole).toBe(lines.join("\n"));
    expect(await call("get_text", { target: "main > :first-child" })).toBe(lines[0]);
  });

  test("get_text reads shadow roots and fields but no hidden frame, and no password is shown", async () => {
    const snapshot = await show(`<div id=host><b>slotted</b><i slot=none>unused</i></div>
      <script>host.attachShadow({ mode: "open" }).innerHTML = "<style>p{}</style><p>Shadow <slot></slot></p>"</script>
      <iframe hidden srcdoc="<p>Hidden frame"></iframe><input id=plain value=typed>
      <input id=secret type=password value=made-up-one><input type=password placeholder=Again value='made-up: "two"'>`);
    expect(await call("get_text")).toBe("Shadow slotted");
    expect(await call("get_text", { target: "#plain" })).toBe("typed");
    expect(await call("get_text", { target: "#secret" })).toBe("[hidden]");
    expect(snapshot.match(/typed|\[hidden]|made-up/g)).toEqual(["typed", "[hidden]", "[hidden]"]);
  });

  test("screenshot takes all of an element that is higher than the view, and saves into a folder", async () => {
    await show(`<p style="height:900px"></p><div style="width:100px;height:2500px;background:red">`);
    expect(sizeOf(await shot({ target: "div", path: "shots/", full_page: "false", top: null }))).toEqual([100, 2000]);
    expect(sizeOf(readFileSync(join(project, "shots/page.png")))).toEqual([100, 2500]);
    expect(sizeOf(await shot({ target: "div", top: 2000 }))).toEqual([100, 500]);
  });

  test("screenshot shows the view, an element or the page, within a bound", async () => {
    await show(
      `<body style="margin:0;height:5000px"><div style="margin-top:900px;width:120px;height:40px;background:red">`,
    );
    expect(sizeOf(await shot())).toEqual([1280, 720]);
    const red = await shot({ target: "div" });
    expect(sizeOf(red)).toEqual([120, 40]);
    const corner = `async () => { const image = new Image(); image.src = "data:image/png;base64,${red.toString("base64")}";
      await image.decode(); const pen = new OffscreenCanvas(1, 1).getContext("2d"); pen.drawImage(image, 0, 0);
      return [...pen.getImageData(0, 0, 1, 1).data] }`;
    expect(await value(corner)).toBe("[255,0,0,255]");
    expect(sizeOf(await shot({ full_page: true, path: "whole" }))).toEqual([1280, 2000]);
    expect(sizeOf(readFileSync(join(project, "whole.png")))).toEqual([1280, 5900]);
    expect(await call("screenshot", { full_page: true, top: 2000 })).toContain("2000 to 4000 of 5900");
  });

  test("save_pdf writes a new file, never over an old one, and presents it", async () => {
    writeFiles(project, { "page.pdf": "mine" });
    await show("<h1>Invoice</h1>");
    expect(await call("save_pdf", { path: "page.pdf", paper: "Letter", landscape: true })).toContain("page-2.pdf");
    expect(readFileSync(join(project, "page-2.pdf"), "latin1")).toMatch(/^%PDF.*MediaBox \[0 0 792 612\]/s);
    expect(readFileSync(join(project, "page.pdf"), "utf8")).toBe("mine");
    expect(asked).toContain(`Write ${join(project, "page-2.pdf")}`);
    expect(bench.events.at(-1)).toMatchObject({ type: "file_presented", mediaType: "application/pdf" });
  });
});

describe("acting", () => {
  test("click, with buttons and modifiers, and hover", async () => {
    await show(`<script>log = []</script><button onclick="log.push('click' + event.shiftKey)" ondblclick="log.push('double')"
      oncontextmenu="log.push('menu'); return false">Go</button><p onmouseenter="log.push('hover')">a<p>b`);
    await call("click", { target: "button", modifiers: ["Shift"] });
    await call("click", { target: "button", double: true });
    await call("click", { target: "button", button: "right" });
    await call("hover", { target: "p:first-of-type" });
    expect(await value("log.join()")).toBe("clicktrue,clickfalse,clickfalse,double,menu,hover");
    expect(await fails("click", { target: "p" })).toContain("matches 2 elements");
  });

  test("drag drops one element on another", async () => {
    await show(`<p id=card draggable=true ondragstart="event.dataTransfer.setData('text', 'card')">Card</p>
      <p id=bin ondragover="return false" ondrop="this.textContent = event.dataTransfer.getData('text')">Empty</p>`);
    await call("drag", { target: "#card", onto: "#bin" });
    expect(await call("get_text", { target: "#bin" })).toBe("card");
  });

  const form = `<form method=post action=/sent><input name=who value=old><input type=checkbox name=news>
    <input type=radio name=size value=s checked><input type=radio name=size value=l><input type=number name=age>
    <select name=land><option value=no>Norway<option value=pe>Peru</select><button>Send</button></form>`;
  const posted = () => expect.poll(() => seen.find(({ path }) => path === "/sent")?.body);

  test("fill replaces a field's text and can submit, after select_option", async () => {
    await show(form);
    expect(await fails("select_option", { target: "select", options: ["Chad"] })).toContain("Norway, Peru");
    await call("select_option", { target: "select", options: ["Peru"] });
    await call("fill", { target: "[name=who]", text: "Zoë", submit: true });
    await posted().toBe("who=Zo%C3%AB&size=s&age=&land=pe");
  });

  test("fill_form sets every kind of field, and press_key sends keys", async () => {
    await show(form);
    const values = { "[name=news]": true, "[value=l]": "true", "[name=age]": 41, select: "pe", "[name=who]": "Adam" };
    await call("fill_form", { fields: Object.entries(values).map(([target, value]) => ({ target, value })) });
    expect(await fails("fill_form", { fields: [{ target: "[name=news]", value: "yes" }] })).toContain("field 1");
    await call("press_key", { key: "Backspace" });
    await call("press_key", { key: "Enter", target: "button" });
    await posted().toBe("who=Ada&news=on&size=l&age=41&land=pe");
  });

  test("a sign-in form is filled in and sent", async () => {
    await show(
      `<form method=post action=/sent><input name=user><input type=password name=word><textarea></textarea><button>`,
    );
    await call("fill", { target: "textarea", text: "Misspeled" });
    await call("fill", { target: "[name=user]", text: "ada" });
    await call("fill", { target: "[name=word]", text: "letmein", submit: true });
    await posted().toBe("user=ada&word=letmein");
  });

  test("scroll moves the page or an element", async () => {
    await show(
      `<div style="height:50px;overflow:auto"><p style="height:900px"></div><p style="height:4000px"><h1>End</h1>`,
    );
    await call("scroll", { down: 300 });
    await call("scroll", { target: "div", down: 120 });
    expect(await value("[scrollY, document.querySelector('div').scrollTop]")).toBe("[300,120]");
    expect(await call("scroll", { right: 50 })).toContain("Still at 300");
    await call("scroll", { target: "h1" });
    expect(Number(await value("scrollY"))).toBeGreaterThan(3000);
  });

  test("handle_dialog answers a prompt, which blocks other calls but not the session", async () => {
    await show(`<button onclick="answer = [prompt('Name?'), confirm('Sure?')]">Ask</button>`);
    expect(await call("click", { target: "button" })).toContain('A dialog is open (prompt): "Name?"');
    expect(await fails("snapshot")).toContain("handle_dialog");
    await eventually(await call("handle_dialog", { accept: true, text: "Ada" }), /confirm.*Sure/);
    await call("handle_dialog", { accept: false });
    expect(await value("answer")).toBe('["Ada",false]');
    expect(await fails("handle_dialog", { accept: true })).toContain("No dialog");
  });

  test("an option is found as the snapshot spells it", async () => {
    await show("<select><option>None<option value=ny>New&nbsp;York</select>");
    expect(await call("select_option", { target: "select", options: ["New York"] })).toContain('["ny"]');
  });

  test("a permission is for the site that was open, and lapses if the page leaves it meanwhile", async () => {
    const button = `<button onclick="this.remove()">Go</button>`;
    const elsewhere = publish(button).replace("127.0.0.1", "localhost");
    await show(button);
    const scopes: unknown[] = [];
    user.allows = async ({ toolName, scope }) => {
      scopes.push(scope);
      if (toolName === "chrome-use.click") await call("navigate", { url: elsewhere });
      return true;
    };
    expect(await fails("click", { target: "button" })).toContain("the page has changed to http://localhost:");
    expect(await call("get_text")).toBe("Go");
    expect(scopes).toEqual([site.url, undefined]);
  });

  test("only what acts on a page or opens an address is asked for, and a denial stops it", async () => {
    await show(`<button onclick="this.remove()">Go</button>`);
    user.allows = () => false;
    for (const name of ["snapshot", "get_text", "screenshot", "list_tabs"]) await call(name);
    expect(await fails("click", { target: "button" })).toBe("The user said no.");
    expect(await call("get_text")).toBe("Go");
    expect(asked).toEqual(["chrome-use.navigate", "chrome-use.click"]);
  });
});

describe("debugging", () => {
  test("evaluate runs expressions and functions under any page policy, and bounds the result", async () => {
    await show(`<meta http-equiv=content-security-policy content="script-src 'none'"><p>Hi</p>`);
    expect(await value("const a = 2; a * 21")).toBe("42");
    expect(await value("async () => ({ p: document.querySelector('p'), n: 1n })")).toBe('{"p":"<p>Hi</p>","n":"1"}');
    expect(await value("document.title = 'Set', undefined")).toBe("undefined");
    expect(await call("list_tabs")).toContain('"Set"');
    expect((await call("evaluate", { script: "'x'.repeat(5e6)" })).length).toBeLessThan(21_000);
    expect(await fails("evaluate", { script: "missing()" })).toContain("missing is not defined");
    expect((await fails("evaluate", { script: "throw new Error('x'.repeat(1e5))" })).length).toBeLessThan(2000);
  });

  test("console_messages keeps the newest, with uncaught errors", async () => {
    await show(
      `<script>for (let n = 0; n < 600; n++) console.log(n, "x".repeat(99)); throw new Error("Boom")</script>`,
    );
    const all = await call("console_messages");
    expect(all).toMatch(/^\[\d+ earlier lines.*\[log\] 599 x+\n\[error\] Uncaught Error: Boom/s);
    expect(all.length).toBeLessThan(21_000);
    expect(await call("console_messages", { errors_only: true, clear: true })).not.toContain("[log]");
    expect(await call("console_messages")).toBe("There are none.");
  });

  test("network_requests and network_response", async () => {
    await show("<p>App");
    await value(`fetch("/never"), fetch("/api", { method: "POST", body: "name=Ada" }).then((reply) => reply.text())`);
    const listed = await call("network_requests", { url_contains: "/api" });
    expect(listed).toMatch(/^\d+\. POST \S+\/api → 201 \(fetch\)$/);
    const request = Number.parseInt(listed, 10);
    await expect.poll(() => call("network_response", { request })).toMatch(/Sent: name=Ada\n.*json.*\n\n\{"id":7\}$/s);
    const pending = Number.parseInt(await call("network_requests", { url_contains: "/never" }), 10);
    expect(await call("network_response", { request: pending })).toMatch(/pending.*No whole body/s);
  });

  test("emulate changes one tab", async () => {
    await call("new_tab");
    const settings = { color_scheme: "dark", touch: true, user_agent: "Phone/1", timezone: "Asia/Tokyo" };
    await call("emulate", { viewport: { width: 390, height: 800 }, ...settings });
    await call("emulate", { reduced_motion: "reduce", media: "print" });
    await show("<p>Phone");
    const media = "matchMedia('print and (prefers-color-scheme: dark) and (prefers-reduced-motion)').matches";
    const script = `[innerWidth, ${media}, "ontouchstart" in window, new Date(0).getHours()]`;
    expect(await value(script)).toBe("[390,true,true,9]");
    expect(seen[0].agent).toBe("Phone/1");
    const reach = "fetch('/api').then(() => 'online', () => 'offline')";
    await call("emulate", { offline: true });
    expect(await value(reach)).toBe("offline");
    await call("emulate", { offline: false });
    expect(await value(reach)).toBe("online");
    await call("close_tab");
    expect(await value("innerWidth")).toBe("1280");
  });
});

describe("local files", () => {
  const outside = join(root, "outside");
  writeFiles(outside, { "note.txt": "outside-words" });

  test("upload_file takes an input or a chooser's button, and only files that may be read", async () => {
    writeFiles(project, { "cv.txt": "my cv" });
    symlinkSync(join(bench.home, "secret.txt"), join(project, "innocent.txt"));
    await show(`<input id=pick type=file multiple hidden><button onclick="pick.click()">Choose</button>`);
    const uploaded = () => value("Promise.all([...pick.files].map((file) => file.text()))");
    expect(await fails("upload_file", { target: "input", paths: ["innocent.txt"] })).toContain("closed to the agent");
    expect(await fails("upload_file", { target: "input", paths: [root] })).toContain("is not a file");
    expect(await uploaded()).toBe("[]");
    await call("upload_file", { target: "input", paths: ["cv.txt"] });
    expect(await uploaded()).toBe('["my cv"]');
    await call("upload_file", { target: "button", paths: ["cv.txt", "../outside/note.txt"] });
    expect(await uploaded()).toBe('["my cv","outside-words"]');
    expect(asked).toContain(`Read ${join(outside, "note.txt")}`);
  });

  test("a file outside the folder is asked for once, however long the user takes", async () => {
    const url = fileUrl(outside, "note.txt");
    await call("navigate", { url });
    expect(asked).toEqual(["chrome-use.navigate", `Read ${join(outside, "note.txt")}`]);
    await show("<p>Away");
    setTimeLimit(0.5);
    user.allows = ({ toolName }) => toolName !== "Read" || sleep(1500, false);
    expect(await fails("navigate", { url })).toContain("The user said no.");
    setTimeLimit(90);
    expect(await fails("go_back")).toContain("The user said no.");
    expect(await call("get_text")).toBe("Away");
  });

  test("the data folder is closed on every road", async () => {
    writeFiles(project, {
      "own.js": "window.own = 'loaded'",
      "page.html": `<script src=own.js></script><script src=../data/secret.js></script>
        <iframe src="${secretUrl}"></iframe><object data="${secretUrl}"></object>
        <a id=pop target=_blank href="${secretUrl}">pop</a> <a id=get download href="${secretUrl}">get</a>`,
    });
    const local = { url: fileUrl(project, "page.html") };
    const told = [await call("navigate", local), await call("snapshot"), await call("get_text")];
    expect(told.join()).toContain("closed to the agent");
    expect(await value("[own, window.leak]")).toBe('["loaded",null]');
    expect(asked.filter((question) => question.startsWith("Read"))).toEqual([]);

    const opened = await eventually(await call("click", { target: "#pop" }), /opened tab \d+/);
    await call("select_tab", { tab: Number(/opened tab (\d+)/.exec(opened)?.[1]) });
    told.push(await call("get_text"));
    await call("close_tab");
    for (const script of ["get.click()", `location = "${secretUrl}"`, `void setTimeout(() => get.click(), 500)`]) {
      await call("navigate", local);
      await eventually((await invoke("evaluate", { script })).text, /was not loaded/);
      told.push((await invoke("get_text")).text);
    }
    expect(await fails("navigate", { url: secretUrl })).toContain("closed to the agent");
    expect(await fails("new_tab", { url: secretUrl.replace("file:", "FILE:") })).toContain("closed to the agent");
    expect(await fails("navigate", { url: `${site.url}/to-file` })).toContain("ERR_UNSAFE_REDIRECT");
    // Chromium cannot print an error page that is still loading.
    await call("navigate", local);
    expect(await fails("save_pdf", { path: "../data/page.pdf" })).toContain("closed to the agent");
    expect(told.join()).not.toContain("hidden-words");
    expect(existsSync(join(project, "downloads"))).toBe(false);
  });

  test("a download is written only with permission", async () => {
    await show("<a href=/report>Report</a>");
    user.allows = ({ toolName }) => toolName !== "Write";
    await eventually(await call("click", { target: "a" }), /report.csv was not saved: The user said no/);
    expect(existsSync(join(project, "downloads"))).toBe(false);
    user.allows = () => true;
    await eventually(await call("navigate", { url: `${site.url}/report` }), /Downloaded \S+downloads\/report.csv/);
    expect(readFileSync(join(project, "downloads/report.csv"), "utf8")).toBe("a,b");
  });

  test("a file that a page makes is downloaded under its own name", async () => {
    await show(`<a download="日本語.csv">Save</a><script>
      document.querySelector("a").href = URL.createObjectURL(new Blob(["a,b"]))</script>`);
    await eventually(await call("click", { target: "a" }), /Downloaded/);
    expect(readFileSync(join(project, "downloads/日本語.csv"), "utf8")).toBe("a,b");
  });
});

test("an error page that is shown late does not spoil the next navigation", async () => {
  await fails("navigate", { url: `${site.url}/to-file` });
  // A busy page keeps the next one from being shown.
  await value("void setTimeout(() => { for (const end = Date.now() + 1500; Date.now() < end; ); }, 50)");
  expect(await fails("navigate", { url: `${site.url}/to-file?again` })).toContain("ERR_UNSAFE_REDIRECT");
  expect(await call("navigate", { url: `${site.url}/absent` })).toMatch(/HTTP 404.*Nothing here/s);
});

describe("a page that does not let go", () => {
  async function impatiently(name: string, input = {}, seconds = 1) {
    setTimeLimit(seconds);
    return fails(name, input).finally(() => setTimeLimit(90));
  }

  test("an endless script is stopped", async () => {
    await show("<p>Alive");
    expect(await impatiently("evaluate", { script: "while (true);" })).toMatch(/did not finish in 1 s/);
    const looping = publish("<script>while (true);</script>");
    expect(await impatiently("navigate", { url: looping })).toMatch(/did not finish in 1 s/);
    expect(await show("<p>Again")).toContain("Again");
  });

  test("a tab whose scripts keep starting is closed", async () => {
    await show("<p>Alive");
    const script = "setInterval(() => { while (true); }), new Promise(() => {})";
    expect(await impatiently("evaluate", { script })).toContain("was closed");
    expect(await show("<p>Again")).toContain("Again");
  });

  test("a server that never answers, endless alerts and a stopped turn all end their call", async () => {
    expect(await impatiently("navigate", { url: `${site.url}/never` })).toContain("did not finish");
    expect(await show("<script>for (;;) alert('Stay')</script>")).toContain('(alert): "Stay"');
    await call("close_tab");
    await show("<p>Free");
    await fails("evaluate", { script: "new Promise(() => {})" }, AbortSignal.timeout(500));
    expect(await call("get_text")).toBe("Free");
  });

  test("a frame or an image that never loads does not hold up the page", async () => {
    const html = `<h1>Article</h1><img src=/never><iframe src=/never></iframe><div style="height:9000px"></div>
      <iframe loading=lazy src=/never></iframe>`;
    expect(await show(html)).toMatch(/Article.*have not loaded: 2/s);
    expect((await call("get_text")).trim()).toBe("Article");
    expect(await value("getComputedStyle(document.querySelector('iframe')).visibility")).toBe("visible");
    expect(sizeOf(await shot())).toEqual([1280, 720]);
  });

  test("a frame that is stuck in a script is left out of the snapshot", async () => {
    const stuck = publish("<script>onmessage = () => { while (true); }</script>Advert").replace(
      "127.0.0.1",
      "localhost",
    );
    await call("new_tab", { url: publish(`<h1>Article</h1><iframe src="${stuck}"></iframe>`) });
    await call("wait_for", { text: "Advert", seconds: 60 });
    await value("frames[0].postMessage('', '*')");
    await expect.poll(() => call("snapshot")).toMatch(/Article.*have not loaded: 1/s);
    await call("close_tab");
  });

  test("a page that asks before it is left is left once that is accepted", async () => {
    await show("<script>onbeforeunload = (event) => event.preventDefault()</script><button>Edit</button>");
    await call("click", { target: "button" });
    expect(await call("navigate", { url: publish("Next") })).toContain("(beforeunload)");
    await call("handle_dialog", { accept: true });
    expect(await call("wait_for", { text: "Next", seconds: 60 })).toBe("It is there.");
  });

  test("an element that cannot be clicked says what covers it", async () => {
    await show(`<button>Go</button><div id=banner style="position:fixed;inset:0">Cookies</div>`);
    await expect.poll(() => impatiently("click", { target: "button" }, 2)).toMatch(/banner.*intercepts pointer events/);
  });
});

test("the browser has no key, makes no request of its own, and is replaced after a crash", async (context) => {
  need(context, procFolder, "Linux's /proc");
  await show("<p>Before");
  const [{ pid }] = descendantsOf(process.pid).filter(
    ({ pid, parent }) => parent === process.pid && procFile(pid, "cmdline").includes(bench.temp),
  );
  expect(procFile(pid, "environ")).toContain("ROUNDHOUSE_PROCESS_FAMILY=");
  expect(procFile(pid, "environ")).not.toContain("made-up-openai-key");
  expect(procFile(pid, "cmdline").includes("--no-sandbox")).toBe(process.getuid?.() === 0);
  expect(strayRequests).toEqual([]);

  process.kill(pid, "SIGKILL");
  await expect.poll(async () => (await invoke("list_tabs")).text).toContain("This is a new browser");
  expect(await show("<p>After")).toContain("After");
  expect(readdirSync(bench.temp).filter((name) => name.startsWith("roundhouse-browser-"))).toHaveLength(1);
});
