import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { KEY } from "../support/gateway.ts";
import { startServer } from "../support/loopback.ts";
import { createSandbox, tempFolder, writeFiles } from "../support/sandbox.ts";

const name = "@earendil-works/pi-ai";
const version = "9.0.0";

function dataFile(id: string) {
  const cost = { input: 7, output: 9, cacheRead: 0, tiers: [{ inputTokensAbove: 500_000, input: 14, output: 18 }] };
  const model = { id, type: "chat", contextWindow: 3_000_000, maxTokens: 9000, input: ["text"], reasoning: true, cost };
  return JSON.stringify({ api: { [`chat:${id}`]: model, broken: { id: 7 } } });
}

function archiveOf(generatedAt: string, files: Record<string, string>) {
  const cwd = tempFolder();
  writeFiles(cwd, { "package/package.json": JSON.stringify({ name, version }) });
  writeFiles(join(cwd, "package/dist/providers/data"), { ".manifest.json": JSON.stringify({ generatedAt }), ...files });
  return execFileSync("tar", ["-czf", "-", "package"], { cwd });
}

test("--refresh brings new models, only on request, and a bad download loses nothing", async () => {
  const makers = Object.fromEntries(
    ["anthropic", "openai", "google"].map((id) => [`${id}.json`, dataFile(`${id}-99`)]),
  );
  let archive = archiveOf("2999-01-01T00:00:00Z", makers);
  let served = archive;
  let requests = 0;
  const registry: string = await startServer(({ url = "" }, response) => {
    requests++;
    if (url.endsWith(".tgz")) return void response.end(served);
    const integrity = `sha512-${createHash("sha512").update(archive).digest("base64")}`;
    const versions = { [version]: { name, version, dist: { tarball: `${registry}/pi-ai.tgz`, integrity } } };
    response.end(JSON.stringify({ name, "dist-tags": { latest: version }, versions }));
  });
  const sandbox = createSandbox({ npm_config_registry: registry, OPENAI_API_KEY: KEY, ZAI_API_KEY: KEY });
  sandbox.writeConfig({ providers: { openai: { models: { "gpt-6.1-sol": {} } } } });
  expect((await runCli(sandbox, ["models"])).stdout).not.toContain("openai-99");
  expect(requests).toBe(0);

  const refreshed = await runCli(sandbox, ["models", "--refresh"]);
  expect(refreshed).toMatchObject({ code: 0, stderr: expect.stringContaining("now that of 2999-01-01") });
  expect(refreshed.stdout).toMatch(
    /^openai\/openai-99 +3,000,000 +catalogue +7.00 +9.00 +14.00 and 18.00 past 500,000$/m,
  );
  // What the new data lacks: a model keeps its facts but is not offered, and a whole provider stays as it was.
  expect(refreshed.stdout).toMatch(/^openai\/gpt-6.1-sol +922,000 +catalogue +2.00 +10.00/m);
  expect(refreshed.stdout).not.toContain("gpt-6.2-sol");
  expect(refreshed.stdout).toContain("zai/glm-5.4");

  const saved = () => readFileSync(join(sandbox.home, "catalogue.json"), "utf8");
  const before = saved();
  const reshaped = archiveOf("2999-02-01T00:00:00Z", { ...makers, "openai.json": '{"models":[]}' });
  for (const [body, cause] of [
    [reshaped.subarray(0, 200), /could not be refreshed.*npm error/s],
    [reshaped, /no readable models of openai/],
  ] as const) {
    [archive, served] = [reshaped, body];
    const failed = await runCli(sandbox, ["models", "--refresh"]);
    expect(failed).toMatchObject({ code: 1, stderr: expect.stringMatching(cause) });
    expect(saved()).toBe(before);
  }
  expect((await runCli(sandbox, ["models"])).stdout).toBe(refreshed.stdout);
});
