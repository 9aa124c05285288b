import { expect, test } from "vitest";
import { checkNode } from "../../src/cli/doctor/checks.ts";
import { runCli } from "../support/cli.ts";
import { createSandbox, writeFiles } from "../support/sandbox.ts";

test("a new machine passes, with a word on providers", async () => {
  const { code, stdout } = await runCli(createSandbox(), ["doctor"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/ok +Node.*ok +SDK +\d+\.\d+.*Git Bash.*Chromium.*ok +Config.*warn +Keys.*ok +Database/s);
});

test("each fault has its remedy, and no key is shown", async () => {
  const sandbox = createSandbox({ DEEPSEEK_API_KEY: "made-up-deepseek-key" });
  sandbox.writeConfig({
    providers: { openai: { apiKey: "$UNSET_KEY" } },
    agentDefaults: { model: "mistral/large" },
    browser: { path: "/no/such/browser" },
  });
  const { code, stdout } = await runCli(sandbox, ["doctor", "--json"]);
  expect(code).toBe(1);
  expect(stdout).not.toContain("made-up");
  const finding = (name: string, status: string, remedy: RegExp) =>
    expect.objectContaining({ name, status, remedy: expect.stringMatching(remedy) });
  expect(JSON.parse(stdout).findings).toEqual(
    expect.arrayContaining([
      finding("Chromium", "warning", /remove the setting/),
      finding("Keys", "failed", /UNSET_KEY/),
      { name: "Keys", status: "ok", detail: "deepseek: DEEPSEEK_API_KEY" },
      finding("Model", "failed", /MISTRAL_API_KEY/),
    ]),
  );
});

test("a broken config is named by line, and hides no other check", async () => {
  const sandbox = createSandbox();
  writeFiles(sandbox.home, { "config.json": "{\n  'providers': {}\n}" });
  const { code, stdout } = await runCli(sandbox, ["doctor"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/FAIL +Config +.*config\.json:2: use double quotes.*ok +Database/s);
});

test("versions of Node are compared as numbers", () => {
  for (const version of ["20.19.0", "20.100.1", "100.0.0"]) expect(checkNode(version)).toBe(version);
  for (const version of ["18.20.4", "20.9.0"]) expect(() => checkNode(version)).toThrow("Install Node 20.19");
});
