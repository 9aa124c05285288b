import { execFile, spawn } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startScriptedProvider } from "../../src/testing/index.ts";
import { createSandbox, writeFiles } from "../support/sandbox.ts";

const checkout = fileURLToPath(new URL("../..", import.meta.url));
const run = promisify(execFile);
const npm = (cwd: string, ...args: string[]) => run("npm", args, { cwd, maxBuffer: 2 ** 26 });

const SOURCES = {
  "npm pack": async (app: string) => {
    const { stdout } = await npm(checkout, "pack", "--silent", "--pack-destination", app);
    return `./${stdout.trim().split("\n").at(-1)}`;
  },
  "a git URL": async () => `git+${pathToFileURL(checkout)}`,
};

const apps = mkdtempSync(join(tmpdir(), "roundhouse-apps-"));
afterAll(() => rmSync(apps, { recursive: true, force: true }));
const folderFor = (source: string) => join(apps, source.replaceAll(" ", "-"));

// Side by side, since npm keeps only one core busy.
beforeAll(async () => {
  const installs = Object.entries(SOURCES).map(async ([source, prepare]) => {
    const app = folderFor(source);
    writeFiles(app, { "package.json": '{ "private": true, "type": "module" }' });
    await npm(app, "install", "--engine-strict", "--prefer-offline", "--no-audit", await prepare(app));
  });
  await Promise.all(installs);
});

describe.each(Object.keys(SOURCES))("installed from %s", (source) => {
  const app = folderFor(source);
  const bin = () => join(app, "node_modules", ".bin", "roundhouse");

  test("the demo runs", async () => {
    const { stdout, stderr } = await run(bin(), ["demo"], { cwd: app, env: createSandbox().env });
    expect(stdout + stderr).toMatch(/scripted/i);
  });

  test("the web app is served, with its scripts and the toolkits' guides", async () => {
    const env = { ...createSandbox().env, ROUNDHOUSE_TOKEN: "made-up-token" };
    const server = spawn(bin(), ["serve", "--no-open", "--port", "0"], {
      cwd: app,
      env,
      stdio: ["ignore", "pipe", "ignore"],
    });
    onTestFinished(() => void server.kill());
    let printed = "";
    server.stdout.on("data", (text) => {
      printed += text;
    });
    await expect.poll(() => printed).toContain("http://");
    const url = /http:\/\/127\.0\.0\.1:\d+/.exec(printed)[0];
    const script = /<script[^>]* src="([^"]+)"/.exec(await (await fetch(url)).text())[1];
    expect((await fetch(new URL(script, url))).headers.get("content-type")).toContain("javascript");
    expect(readFileSync(join(app, "node_modules/roundhouse-agent/skills/chrome-use/SKILL.md"), "utf8")).toContain(
      "snapshot",
    );
  });

  test("the README's library example runs", async () => {
    const provider = await startScriptedProvider({ script: [{ text: "A small project." }], keys: ["made-up-key"] });
    onTestFinished(() => provider.close());
    const sandbox = createSandbox({ DEEPSEEK_API_KEY: "made-up-key" });
    const models = { "deepseek-flash": { contextWindow: 128_000 } };
    sandbox.writeConfig({
      providers: { deepseek: { format: "openai-chat", baseUrl: provider.baseUrl("openai-chat"), models } },
    });
    writeFiles(app, { "readme.mjs": /```js\n(.*?)```/s.exec(readFileSync(join(checkout, "README.md"), "utf8"))[1] });
    const { stdout } = await run(process.execPath, [join(app, "readme.mjs")], {
      cwd: sandbox.project,
      env: sandbox.env,
    });
    expect(stdout).toContain("A small project.");
  });

  test("a TypeScript consumer type-checks", async () => {
    copyFileSync(new URL("consumer.ts", import.meta.url), join(app, "consumer.ts"));
    const typeRoots = [join(checkout, "node_modules", "@types")];
    const compilerOptions = {
      strict: true,
      module: "nodenext",
      target: "es2022",
      noEmit: true,
      typeRoots,
      types: ["node"],
    };
    writeFileSync(join(app, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["consumer.ts"] }));
    const { stdout } = await run(join(checkout, "node_modules", ".bin", "tsc"), [], { cwd: app }).catch(
      (error) => error,
    );
    expect(stdout).toBe("");
  });
});
